import numpy as np

from stream_fmm.learning.memory import FULL_CLASSES, Memory


def remember(runs, rows_per_class=100):
    memory, time = Memory(rows_per_class, recent_share=0.5), 0
    memory.widen(1)
    for label, length in runs:
        for position in range(length):
            memory.append(np.array([time], float), (label, 0, time, position))
            time += 1
            if time % 500 == 0:
                memory.thin()
    memory.thin()
    return memory


def test_a_class_keeps_its_newest_rows_and_a_spread_of_the_rest_in_order():
    times = remember([(0, 50), (1, 1)] * 100).times
    assert len(times) == 200
    assert set(range(5049, 5099)) <= set(times)
    assert (np.diff(times) > 0).all()


def test_an_endless_run_does_not_push_out_a_short_episode():
    memory = remember([(0, 20), (1, 5), (0, 50_000)])
    assert (memory.labels == 1).sum() == 5
    assert (memory.times < 20).sum() >= 2
    assert (memory.values[:, 0] == memory.times).all()


def test_many_large_classes_share_the_total_and_spare_the_small():
    memory = remember([(0, 7), *((label, 400) for label in range(1, 30))], rows_per_class=500)
    assert 450 * FULL_CLASSES < memory.size <= 500 * FULL_CLASSES
    assert (memory.labels == 0).sum() == 7
