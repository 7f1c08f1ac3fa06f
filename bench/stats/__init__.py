"""Intervals, the verdict rule and the noise detector: pure functions of numbers."""
