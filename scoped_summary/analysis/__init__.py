"""Questions about logs: `Logs` in, plain data out."""
