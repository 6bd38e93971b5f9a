"""Guesses what a logdir means, for `study` to suggest. `compare` never acts on a guess."""
