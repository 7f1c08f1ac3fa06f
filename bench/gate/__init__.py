"""Telling a regression from noise."""
