import subprocess

from tests.cluster.postgres import query
from tests.service.rig import Rig


def test_a_front_end_with_other_settings_is_refused(cluster):
    done = cluster.run("serve", "--port", "0", STREAM_FMM_OWNERS="3")
    assert done.returncode == 1
    assert "STREAM_FMM_OWNERS is 3 here, but 2 in the running owners" in done.stderr


def test_stopped_owners_leave_no_journal_and_the_pool_can_change_size(cluster, model):
    names = [f"{model}-{number}" for number in range(6)]
    with cluster.connect(0) as http:
        before = [Rig(http, name).create(max_wait=3_600).teach().everything() for name in names]
    for size, next_size in ((2, 1), (1, 2)):
        assert [front.stop() for front in cluster.fronts] == [0, 0]
        assert cluster.run("stop-owners").stdout == f"Owners stopped: {size}\n"
        assert query(cluster.database, "SELECT COUNT(*) FROM journal") == [(0,)]
        cluster.start_fronts(owners=next_size)
        with cluster.connect(1) as http:
            assert [Rig(http, name).everything() for name in names] == before


def test_the_password_is_in_no_log(cluster):
    password = cluster.postgres.password
    command = cluster.command("serve", "--port", "0")
    environment = cluster.environment(STREAM_FMM_OWNERS="2")
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as front:
        try:
            log = read_until(front.stdout, "Listening on")
            cluster.restart_database()
            log += read_until(front.stdout, "is not serving: PostgreSQL")
        finally:
            front.terminate()
        log += front.stdout.read()
    assert password not in log
    assert [path for path in cluster.ray_files() if password.encode() in path.read_bytes()] == []


def read_until(lines, text):
    log = ""
    for line in lines:
        log += line
        if text in line:
            return log
    raise AssertionError(f"it ended without saying {text!r}:\n{log}")
