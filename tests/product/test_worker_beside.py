import psutil

from tests.backend.processes import Running, eventually, has_ended


def test_the_servers_worker_stops_when_the_server_is_killed(tmp_path):
    with Running("serve", "--port", 0, "--data-dir", tmp_path) as server:
        server.says("is listening")
        family = psutil.Process(server.process.pid).children(recursive=True)
        assert any("--attached" in child.cmdline() for child in family)
        server.kill()
        eventually(lambda: all(map(has_ended, family)), timeout_s=20)
