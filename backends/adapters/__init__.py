"""One module per backend. The coordinator reads the block at its top without importing it."""
