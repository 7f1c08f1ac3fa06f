"""Environments, worker processes and scheduling."""
