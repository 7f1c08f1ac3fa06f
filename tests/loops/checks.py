"""Runs checks of a printed recipe in a framework's own Python, which need not have pytest.

python keras_checks.py RECIPE.py [NAME...] prints the traceback of each check that fails.
"""

import contextlib
import io
import os
import runpy
import sys
import traceback
from pathlib import Path

N_DRAWS = int(os.environ.get("N_DRAWS", "6"))

recipe = runpy.run_path(sys.argv[1], run_name="recipe")["train"]
NAMES = recipe.__closure__[0].cell_contents.__globals__  # all that the recipe defines


def train(*arguments, **options):
    """Fails if the recipe falls back, since it would then agree with anything."""
    result, said = train_saying(*arguments, **options)
    assert "Training with" not in said, said
    return result


def train_saying(*arguments, **options):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        return recipe(*arguments, **options), said.getvalue()


def rss_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main(names):
    failed = 0
    for name in sys.argv[2:] or [name for name in names if name.startswith("check_")]:
        try:
            names[name]()
        except Exception:
            failed += 1
            print(name, traceback.format_exc(), flush=True)
    sys.exit(failed)
