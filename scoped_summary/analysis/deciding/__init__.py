"""Takes a value from each run of the table, and tests the candidates' values."""
