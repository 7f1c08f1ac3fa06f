from benchopt import BaseSolver
from sklearn.linear_model import LinearRegression


class Solver(BaseSolver):
    name = "sklearn-ols"

    def set_objective(self, X, y, recipe):
        self.X, self.y = X, y

    def run(self, _):
        self.model = LinearRegression().fit(self.X, self.y)

    def get_result(self):
        return {"predict": self.model.predict}
