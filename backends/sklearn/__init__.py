"""scikit-learn, and the libraries that follow it."""
