"""The loops that trials time and that `recipe` prints, both through `train`.

They import only the framework, NumPy and each other. `recipe` joins them into one module, so no
two may define the same name.
"""
