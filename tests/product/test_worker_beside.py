import psutil

from tests.backend.processes import Running, eventually, has_ended


def test_the_servers_worker_stops_when_the_server_is_killed(tmp_path):
    with Running("serve", "--port", 0, "--data-dir", tmp_path) as server:
        server.says("is listening")
        (worker,) = psutil.Process(server.process.pid).children()
        server.kill()
        eventually(lambda: has_ended(worker), timeout_s=20)
