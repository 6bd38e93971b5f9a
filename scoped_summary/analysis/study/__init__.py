"""What the folders mean: from `Logs` to candidates, with their tasks, repeats and curves."""
