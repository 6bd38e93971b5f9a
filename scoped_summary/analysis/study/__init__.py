"""Turns logs and a layout into the run table."""
