"""Run the benchmarks one after another. Each needs the machine to itself.

    python -m benchmarks [NAME]...

Those that have a peer check that both sides give the same answer, and print the ratio. For a
benchmark's own flags, run it alone: `python -m benchmarks.NAME --help`.
"""

import argparse
import pkgutil
import subprocess
import sys
from pathlib import Path

_NOT_BENCHMARKS = ("__main__", "drawing", "inputs", "interfaces", "measuring", "plain_handler")


def main() -> None:
    """Exit with the names of any that failed."""
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in modules if module.name not in _NOT_BENCHMARKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(names)}")
    failed = []
    for name in parser.parse_args().names or names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
