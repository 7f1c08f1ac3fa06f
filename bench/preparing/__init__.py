"""From a table and a seed to arrays or frames; leak checks; the profile."""
