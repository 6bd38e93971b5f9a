"""`SummaryHook`, and what it must know about a session's runs."""
