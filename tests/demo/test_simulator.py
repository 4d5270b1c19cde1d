from collections import Counter
from itertools import pairwise

import numpy as np

from service.demo.simulator import FAULTS, LOOSE_MOUNT, NORMAL, SENSORS, make_fleet


def test_samples_do_not_depend_on_how_reads_are_split():
    whole = make_fleet(1, seed=5)[0].read(900)
    pump = make_fleet(1, seed=5)[0]
    parts = [pump.read(until) for until in (0, 0.005, 1.3, 1.3, 200, 433.33, 900)]
    for sensor, (times, values) in whole.items():
        np.testing.assert_array_equal(np.concatenate([part[sensor][0] for part in parts]), times)
        np.testing.assert_allclose(np.concatenate([part[sensor][1] for part in parts]), values, atol=1e-12)


def test_the_origin_moves_only_the_times():
    origin = 1_800_000_000
    early, late = make_fleet(1)[0].read(600), make_fleet(1, origin=origin)[0].read(origin + 600)
    for name, sensor in SENSORS.items():
        assert len(late[name][0]) == round(600 / sensor.period)
        np.testing.assert_allclose(late[name][0] - origin, early[name][0], atol=1e-6)
        np.testing.assert_allclose(late[name][1], early[name][1])


def test_seeds_and_pumps_differ():
    pumps = [*make_fleet(2, seed=0), *make_fleet(2, seed=1)]
    assert len({pump.read(1)["flow"][1][0] for pump in pumps}) == 4


def test_faults_are_rare_and_episodes_touch():
    seconds = Counter()
    for pump in make_fleet():
        episodes = pump.episodes(3600)
        assert all(before.end == after.start for before, after in pairwise(episodes))
        for episode in episodes:
            seconds[episode.label] += episode.end - episode.start
    assert set(seconds) == {NORMAL, *FAULTS}
    assert all(seconds[fault] < 0.07 * seconds.total() for fault in FAULTS)


def test_the_log_gives_each_episode_once_and_late():
    pump = make_fleet(1)[0]
    logged = [(now, episode) for now in range(0, 2000, 10) for episode in pump.read_log(now)]
    assert all(now >= episode.end + 20 for now, episode in logged)
    assert [episode for _, episode in logged if episode.start < 1500] == pump.episodes(1500)


def test_a_breakdown_shows_in_the_samples_but_not_in_the_log():
    pump = make_fleet(1)[0]
    pump.break_down(LOOSE_MOUNT, 30, 60)
    before, during = pump.read(30)["vibration"][1], pump.read(60)["vibration"][1]
    assert during.std() > 1.5 * before.std()
    assert LOOSE_MOUNT not in {episode.label for episode in pump.read_log(1000)}


def test_no_threshold_on_a_mean_or_a_spread_separates_a_leak():
    statistics = {label: [] for label in (NORMAL, *FAULTS)}
    for pump in make_fleet():
        for episode in pump.episodes(1800):
            pump.read(episode.end - 4)
            last_window = [values for _, values in pump.read(episode.end).values()]
            statistics[episode.label].append([*map(np.mean, last_window), *map(np.std, last_window)])
    normal = np.array(statistics[NORMAL])
    leak = np.array(statistics["leak"])
    assert ((leak.min(axis=0) < normal.max(axis=0)) & (leak.max(axis=0) > normal.min(axis=0))).all()
