"""Measure the regression gates, live, in real git repositories.

verdicts  false alarms and finds, beside four busy loops
keras     the same for Keras's `fit`, which waits on threads of its own
faults    a worse RMSE, a broken import and more epochs, with no history
memory    sharing a core against taking turns, on a change that is bound by memory
upgrade   Keras 2.15 against Keras 3, in two commits
peers     time to a verdict, against asv and release 0.1.0
history   `history` over many stored runs
"""

import argparse

from gate_benchmark import history, live, peers


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for part in (live.keras, live.faults, live.memory, live.upgrade):
        commands.add_parser(part.__name__).set_defaults(main=part)

    command = commands.add_parser("verdicts")
    command.add_argument("--at-once", type=int, default=1, help="tries that run side by side")
    command.set_defaults(main=live.verdicts)

    command = commands.add_parser("peers")
    command.add_argument("--rounds", type=int, default=3)
    command.set_defaults(main=peers.main)

    command = commands.add_parser("history")
    command.add_argument("--runs", type=int, default=1000)
    command.add_argument("--repeats", type=int, default=5)
    command.set_defaults(main=history.main)

    options = vars(parser.parse_args())
    options.pop("main")(**options)


if __name__ == "__main__":
    main()
