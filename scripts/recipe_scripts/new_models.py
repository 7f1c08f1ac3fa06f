"""New models of one kind, each trained by the recipe. Prints each one's seconds, building included.

python new_models.py JOB.pickle TRAININGS
"""

import importlib
import json
import pickle
import sys
import time
from pathlib import Path

from recipe import train

job = pickle.loads(Path(sys.argv[1]).read_bytes())
sys.path.insert(0, job["folder"])
build = getattr(importlib.import_module(job["module"]), job["name"])
seconds = []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    model = build(*job["arguments"][0], **job["arguments"][1])
    if hasattr(model, "compiled") and not model.compiled:
        model.compile("adam", "mse")
    train(model, job["x"], job["y"][:, None], epochs=job["epochs"], batch_size=job["batch_size"])
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
