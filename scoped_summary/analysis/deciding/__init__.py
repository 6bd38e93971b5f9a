"""From curves to a verdict's numbers: each run's value, the rule, and what to run next."""
