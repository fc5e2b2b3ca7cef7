"""A CSV file as a source. DuckDB reads it, and what DuckDB guessed about it is checked against its first rows."""

FUNCTIONS = ()  # it serves every function that takes a source
