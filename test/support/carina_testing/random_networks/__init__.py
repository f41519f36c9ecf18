"""Random networks, which combine operators and options in ways that nobody thought of."""
