"""Measure the regression gates, live, in real git repositories.

verdicts  false alarms and finds, beside four busy loops
kinds     the same for threads, joblib, Keras's `fit` and a `DataLoader` with workers
moved     the same work moved between those, against what `run` finds on a quiet machine
faults    a worse RMSE, a broken import and more epochs, with no history
memory    sharing a core against taking turns, on a change that is bound by memory
upgrade   Keras 2.15 against Keras 3, in two commits
peers     time to a verdict, against asv
suites    `--pytest` on two public projects, beside `--benchmark-compare-fail`
script    `--command` on a training script, beside hyperfine
history   `history` over many stored runs
"""

import argparse

from gate_benchmark import history, live, peers, work


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for part in (live.faults, live.memory, live.upgrade):
        commands.add_parser(part.__name__).set_defaults(main=part)

    for part in (live.verdicts, live.moved, live.kinds, work.suites, work.script):
        command = commands.add_parser(part.__name__)
        command.add_argument("--at-once", type=int, default=1, help="tries that run side by side")
        if part in (work.suites, work.script):
            command.add_argument("--tries", type=int, default=10)
            command.add_argument("--peer-tries", type=int, default=3)
        if choices := {live.kinds: live.KINDS, work.suites: list(work.SUITES)}.get(part):
            command.add_argument("--only", nargs="+", choices=choices, default=choices)
        command.set_defaults(main=part)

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
