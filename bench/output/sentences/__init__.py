"""A run's findings in words. Nothing here decides."""
