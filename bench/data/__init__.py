"""From a file to a table, a split and arrays."""
