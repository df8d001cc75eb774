import time

import httpx
import psutil

from tests.backend.processes import Running, eventually


def test_a_web_process_that_dies_without_answering_its_health_check_is_replaced(tmp_path):
    options = "--port", 0, "--data-dir", tmp_path, "--processes", 2, "--no-worker"
    with Running("serve", *options) as server:
        address = server.says(r"Popout is at (\S+)")[1]
        parent = psutil.Process(server.process.pid)

        def web_processes():
            return {one for one in parent.children() if "--multiprocessing-fork" in command(one)}

        assert httpx.get(f"{address}/healthz", timeout=120).is_success
        first = eventually(lambda: len(found := web_processes()) == 2 and found)
        for process in first:
            process.suspend()
        time.sleep(1)  # A check is sent every half second.
        for process in first:
            process.kill()
        eventually(lambda: len(web_processes() - first) == 2, timeout_s=60)
        assert httpx.get(f"{address}/healthz", timeout=120).is_success


def command(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []
