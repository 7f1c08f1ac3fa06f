"""Predictions for new rows, from a case of a stored run."""
