"""The rules of declaring that need no framework: tags, and the collected nest."""
