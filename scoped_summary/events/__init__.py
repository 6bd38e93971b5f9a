"""The event-file format, and the places where such files live."""
