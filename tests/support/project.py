"""A user's git repository with a `src/` layout. What changes lies in a helper module."""

import subprocess

TRAIN = """\
import time

import numpy as np

from pkg.helper import RIDGE, SLEEP_S


def fit(X, y, epochs=1):
    time.sleep(SLEEP_S * epochs)
    weights = np.linalg.solve(X.T @ X + RIDGE * np.eye(X.shape[1]), X.T @ y)
    return lambda X: X @ weights
"""
STUDY = '[run]\ndataset = "horsepower"\nmodel = "mine"\n[models.mine]\ntrain = "pkg.train:fit"\n'


class Project:
    def __init__(self, folder, *, git=True):
        self.folder = folder
        self.write("src/pkg/__init__.py", "")
        self.write("src/pkg/train.py", TRAIN)
        self.write("study.toml", STUDY)
        self.write(".gitignore", "results/\n")
        self.helper()
        if git:
            self.git("init", "--initial-branch=main")
            self.commit()

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def helper(self, ridge=1, sleep_s=0):
        self.write("src/pkg/helper.py", f"RIDGE, SLEEP_S = {ridge}, {sleep_s}\n")

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.check_output(
            command, cwd=self.folder, text=True, stderr=subprocess.PIPE
        ).strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A change")
        return self.git("rev-parse", "HEAD")
