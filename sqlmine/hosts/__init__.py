"""How the functions get into DuckDB."""
