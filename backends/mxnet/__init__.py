"""MXNet 1.9."""
