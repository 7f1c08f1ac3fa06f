"""Benchmark tabular regression across frameworks."""
