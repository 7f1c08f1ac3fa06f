"""The parts of benchmark_gate.py."""
