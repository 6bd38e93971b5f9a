"""Carries summaries out of branches, loops and inner functions."""
