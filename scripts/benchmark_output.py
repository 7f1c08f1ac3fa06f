"""Time `show` and `report` on a stored run, against their targets and against bare imports.

python scripts/benchmark_output.py RUN_FILE
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed


def seconds(repeats: int, *arguments: str) -> float:
    return statistics.median(timed(sys.executable, *arguments)[0] for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        for command, options, library, target_s in (
            ("show", [], "scipy.special", 1),
            ("report", ["--output", str(page)], "matplotlib.figure", 10),
        ):
            taken = seconds(args.repeats, "-m", "bench", command, args.run, *options)
            floor = seconds(args.repeats, "-c", f"import {library}")
            print(
                f"{command}: {taken:.2f} s (target {target_s} s), "
                f"{taken / floor:.1f}× importing {library}"
            )
        print(f"page: {page.stat().st_size / 1e6:.2f} MB (target 3 MB)")


if __name__ == "__main__":
    main()
