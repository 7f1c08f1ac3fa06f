"""The report's figures: one small plot each, so that a page can reflow them on a phone."""
