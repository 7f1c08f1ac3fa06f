"""What every layer shares: cases and their axes, metrics, and the records of a run."""
