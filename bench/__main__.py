import sys
from pathlib import Path

# As under the console script, a module in the working folder cannot pass for a library.
if __name__ == "__main__":
    if Path(sys.path[0]).resolve() == Path.cwd() != Path(__file__).resolve().parents[1]:
        del sys.path[0]
    from bench.cli.main import main

    sys.exit(main())
