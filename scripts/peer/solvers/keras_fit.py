import keras
from benchopt import BaseSolver


class Solver(BaseSolver):
    name = "keras"

    def set_objective(self, X, y, recipe):
        self.X, self.y, self.recipe = X, y, recipe
        keras.utils.set_random_seed(self.get_seed(use_repetition=True))

    def run(self, _):
        r = self.recipe
        hidden = [keras.layers.Dense(n, activation="relu") for n in r["hidden"]]
        self.model = keras.Sequential(
            [keras.Input(self.X.shape[1:]), *hidden, keras.layers.Dense(1)]
        )
        self.model.compile(optimizer="adam", loss=r["loss"])
        self.model.fit(
            self.X,
            self.y,
            epochs=r["epochs"],
            batch_size=r["batch"],
            validation_split=r["val"],
            verbose=0,
        )

    def get_result(self):
        return {"predict": lambda X: self.model.predict(X, verbose=0)}
