"""Whatever the user passed, to a checked table, target and options, and their preparation."""
