"""The loops of the built-in networks."""
