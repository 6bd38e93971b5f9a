"""`ScopedSummary` and its kin: the model's side, which needs TensorFlow."""
