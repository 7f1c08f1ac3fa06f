"""Proving that the backends compute the same thing."""
