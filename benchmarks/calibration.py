"""How often the intervals over images cover the truth, in simulated studies. It times nothing.

python -m benchmarks.calibration [--studies N]
"""

import argparse
from importlib import import_module
from typing import Any

import pandas as pd

# The tests' simulation, which has no type annotations.
simulated: Any = import_module("tests.analysis.search.calibration")
LAYOUTS = {
    "20, dense": simulated.Layout(20, 190),
    "20, distinctive": simulated.Layout(20, 190, image_sd=0.12),
    "20, sparse": simulated.Layout(20, 60),
    "30, tastes": simulated.Layout(30, 435, taste_sd=0.05),
    "160, sparse": simulated.Layout(160, 400),
    "3 experiments": simulated.Layout(20, 100, experiments=3, image_sd=0.06),
}


def main() -> None:
    """Print the coverage in percent, for each statistic and each number and layout of images."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    count = parser.parse_args().studies
    for statistics in (
        simulated.unfitted,
        simulated.partialled,
        simulated.residual,
        simulated.fitted,
    ):
        found = {name: simulated.coverage(statistics, one, count) for name, one in LAYOUTS.items()}
        print((100 * pd.DataFrame(found)).round(1).to_string(), flush=True)


if __name__ == "__main__":
    main()
