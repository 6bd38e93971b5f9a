"""`Writer` and `Run`: the loop's side, which knows the step and owns the files."""
