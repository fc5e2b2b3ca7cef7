"""Other libraries at work on a DuckDB table, each by the fastest route found."""
