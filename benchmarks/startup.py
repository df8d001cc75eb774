"""How long a person waits for help, for a token, and for the demo on its first and second start.

python -m benchmarks.startup
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.measuring import timed
from popout.cli import COMMANDS
from popout.demo.studies import DEMOS

DEMO = Path(__file__).parents[1] / "scripts" / "demo"


def command_s(*arguments: str) -> float:
    """The median of three runs."""
    command = [str(Path(sys.executable).with_name("popout")), *arguments]
    runs = (
        timed(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(3)
    )
    return statistics.median(seconds for _, seconds in runs)


def demo_s(folder: str, analyses: int) -> tuple[float, float]:
    """Seconds until a participant's page is served, and until that many analyses are done."""
    began = time.perf_counter()
    command = [str(DEMO), "--data-dir", folder, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as demo:
        try:
            lines = iter(demo.stdout or ())
            link = next(line.strip() for line in lines if "/s/" in line)
            httpx.get(link, timeout=120).raise_for_status()
            ready_s = time.perf_counter() - began
            for _ in range(analyses):
                next(line for line in lines if " is done: " in line)
            return ready_s, time.perf_counter() - began
        finally:
            demo.terminate()


def main() -> None:
    """Print each wait."""
    subprocess.run([DEMO, "--help"], check=True, capture_output=True)  # sets up, if it has to
    for words in [["--help"], *([name, "--help"] for name in COMMANDS)]:
        print(f"popout {' '.join(words):17}{command_s(*words):6.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        print(
            f"popout token create     {command_s('token', 'create', '--data-dir', folder):6.2f} s"
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        ready_s, analysed_s = demo_s(folder, analyses=sum(len(one.analyses) for one in DEMOS))
        print(f"scripts/demo, new data  {ready_s:6.2f} s, and analysed after {analysed_s:.1f} s")
        print(f"scripts/demo again      {demo_s(folder, analyses=0)[0]:6.2f} s")


if __name__ == "__main__":
    main()
