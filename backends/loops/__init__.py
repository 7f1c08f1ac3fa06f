"""Training loops for any model of a framework: what is measured, and what `recipe` prints.

Users copy each module whole, so it imports nothing of this package, and repeats a few lines of its
neighbours. It raises `NotImplementedError` for a model that it cannot train as `stock` does.
"""
