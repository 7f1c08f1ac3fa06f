"""Metrics, intervals, verdicts and history, all derived from stored trials."""
