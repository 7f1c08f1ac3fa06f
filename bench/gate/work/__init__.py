"""Gating what a team already has: a pytest-benchmark suite, or a command."""
