"""Finds what the logs themselves say about a study, and asks what they do not."""
