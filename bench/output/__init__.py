"""Tables, exports, plots and HTML."""
