"""The user's own training function."""
