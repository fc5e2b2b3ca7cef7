"""The only ways in which text enters SQL."""


def quoted(*names: str) -> str:
    """An identifier, or a dotted path of them."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
