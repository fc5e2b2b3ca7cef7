"""The only ways in which text enters SQL."""


def quoted(*names: str) -> str:
    """An identifier, or a dotted path of them."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def is_named(column: str, name: str) -> str:
    """A test that ignores letter case and nothing else, whatever default_collation is."""
    return f"lower({column}) COLLATE C = lower({literal(name)})"


def exact_literal(text: str) -> str:
    """For a value from the data: no statement can hold a NUL, and a script may lose its carriage returns."""
    return literal(text).replace("\0", "' || chr(0) || '").replace("\r", "' || chr(13) || '")


def number_literal(number: float) -> str:
    """Without an exponent a literal is a DECIMAL, which only up to 15 digits is sure to become the same double."""
    plain = repr(number).removesuffix(".0")
    return plain if "e" in plain or sum(map(str.isdigit, plain)) <= 15 else plain + "e0"


def postgres_literal(text: str) -> str:
    """Means the same whatever the server's standard_conforming_strings is."""
    escaped = text.replace("\\", r"\\").replace("\t", r"\t").replace("\r", r"\r").replace("\n", r"\n")
    return "E" * (escaped != text) + literal(escaped)
