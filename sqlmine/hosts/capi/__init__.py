"""The host for the stock `duckdb` program: an extension that starts Python, and reaches DuckDB through its C API."""
