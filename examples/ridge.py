"""A whole training of your own:

python -m bench run --train examples/ridge.py:fit --data examples/sales.csv --target price
"""

import numpy as np


def fit(X, y, X_val, y_val):
    """Ridge regression, with the penalty that does best on the validation rows."""
    identity = np.eye(X.shape[1])
    tried = [np.linalg.solve(X.T @ X + alpha * identity, X.T @ y) for alpha in (0.1, 1, 10, 100)]
    best = min(tried, key=lambda weights: np.mean((X_val @ weights - y_val) ** 2))
    return lambda X: X @ best
