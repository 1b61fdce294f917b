"""Whatever the user passed, to a checked table, response and arguments."""
