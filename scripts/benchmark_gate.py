"""Measure the regression gates: false alarms, what they find, and how long they take.

replay [TRACE]  the product's rules over a trace of unchanged code, with slowdowns multiplied in
record TRACE    a fresh trace, under a bursty competing load
live            real comparisons, beside pytest-benchmark's `--benchmark-compare-fail=mean:5%`
history         `history` over many stored runs
"""

import argparse
from pathlib import Path

from gate_benchmark import history, live, record, replay


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("replay")
    command.add_argument("trace", nargs="?", type=Path, default=replay.TRACE)
    command.add_argument("--stride", type=int, default=1, help="use every Nth overlapping trial")
    command.set_defaults(main=replay.main)

    command = commands.add_parser("record")
    command.add_argument("trace", type=Path)
    command.add_argument("--minutes", type=float, default=6)
    command.add_argument("--pairs", type=int, default=100, help="per group of fresh processes")
    command.add_argument("--epochs", type=int, default=10)
    command.set_defaults(main=record.main)

    command = commands.add_parser("live")
    command.add_argument("--unchanged", type=int, default=10)
    command.add_argument("--slowed", type=int, default=5, help="of each kind: work and sleep")
    command.add_argument("--gate", choices=live.GATES, action="append", help="default: all")
    command.add_argument("--load", action="store_true", help="under the bursty competing load")
    command.add_argument("--epochs", type=int, default=10)
    command.set_defaults(main=live.main)

    command = commands.add_parser("history")
    command.add_argument("--runs", type=int, default=1000)
    command.add_argument("--repeats", type=int, default=5)
    command.set_defaults(main=history.main)

    options = vars(parser.parse_args())
    options.pop("main")(**options)


if __name__ == "__main__":
    main()
