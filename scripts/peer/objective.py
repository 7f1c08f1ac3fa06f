from benchopt import BaseObjective
from sklearn.metrics import mean_absolute_error, mean_squared_error
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler


class Objective(BaseObjective):
    """Test error in the target's units; each repetition is a new 80/20 split."""

    name = "tabular-regression"
    min_benchopt_version = "1.10"
    sampling_strategy = "run_once"

    def set_data(self, X, y, scale, recipe):
        self.X, self.y = X.astype("float32"), y.astype("float32").reshape(-1, 1)
        self.scale, self.recipe = scale, recipe
        self.cv = ShuffleSplit(n_splits=5, test_size=0.2, random_state=0)

    def get_objective(self):
        X, X_test, y, self.y_test = self.get_split(self.X, self.y)
        sx = StandardScaler() if self.scale == "X" else FunctionTransformer()
        self.sy = MinMaxScaler() if self.scale == "y" else FunctionTransformer()
        X, y = sx.fit_transform(X), self.sy.fit_transform(y)
        self.X_test = sx.transform(X_test)
        return {"X": X, "y": y, "recipe": self.recipe}

    def evaluate_result(self, predict):
        pred = self.sy.inverse_transform(predict(self.X_test))
        return {
            "rmse": mean_squared_error(self.y_test, pred) ** 0.5,
            "mae": mean_absolute_error(self.y_test, pred),
        }
