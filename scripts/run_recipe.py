"""Trains a model with a printed recipe, as its user would: AdamW, Huber and only the framework.

python -I run_recipe.py RECIPE.py MODEL.py:NAME ROWS.npz EPOCHS BATCH_SIZE SEED

It prints the test predictions, and the seconds that each epoch but the first took.
"""

import importlib.util
import json
import runpy
import sys
import time

import numpy as np


def main() -> None:
    assert not importlib.util.find_spec("backends"), "this interpreter has the package"
    recipe_file, code, rows_file = sys.argv[1:4]
    epochs, batch_size, seed = map(int, sys.argv[4:])
    recipe, ends, rows = runpy.run_path(recipe_file), [], np.load(rows_file)
    file, _, name = code.rpartition(":")
    module, x, y = runpy.run_path(file), rows["x"], rows["y"]
    options = {"epochs": epochs, "batch_size": batch_size}
    options |= {"seed": seed} if "seed" in recipe["train"].__annotations__ else {}

    def note(*_: object) -> None:
        ends.append(time.perf_counter())

    if keras := module.get("keras"):
        keras.utils.set_random_seed(seed)
        model = module[name](x.shape[1])
        model.compile(keras.optimizers.AdamW(weight_decay=0.01), "huber")
        # A row's loss is built already. To build it, `fit` would draw one more order of rows.
        model.test_on_batch(x[:2], y[:2])
        recipe["train"](
            model, x, y, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=note)], **options
        )
        predicted = model.predict_on_batch(rows["x_test"])
    else:
        torch = module["torch"]
        torch.manual_seed(seed)
        model = module[name](x.shape[1])
        betas = np.float32([0.9, 0.999]).tolist()  # as every backend has them
        optimizer = torch.optim.AdamW(model.parameters(), betas=betas, eps=1e-7, weight_decay=0.01)
        recipe["train"](
            model, x, y, loss=torch.nn.HuberLoss(), optimizer=optimizer, on_epoch=note, **options
        )
        predicted = model(torch.from_numpy(rows["x_test"])).detach()
    print(json.dumps({"predicted": predicted.ravel().tolist(), "epoch_s": np.diff(ends).tolist()}))


if __name__ == "__main__":
    main()
