"""Loops for the built-in networks alone, which are measurably faster than `backends.loops`."""
