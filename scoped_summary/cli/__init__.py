"""The `scoped-summary` command."""
