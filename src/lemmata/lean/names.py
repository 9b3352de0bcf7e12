"""Module names. Here one is its parts joined by dots, with no escapes, so a part cannot hold a dot."""


def joined(parts: list[str]) -> str | None:
    """None if no file could have this name."""
    usable = all(part and part.isprintable() and not set(part) & set("./\\«»") for part in parts)
    return ".".join(parts) if parts and usable and all(len(part.encode()) < 240 for part in parts) else None


def quoted(module: str) -> str:
    """The name as Lean and Lake read it, whatever its characters."""
    return ".".join(f"«{part}»" for part in module.split("."))


def as_source(module: str) -> str:
    """The name for a file that people read: escaped only if it is not plain ASCII."""
    parts = module.split(".")
    return ".".join(part if part.isascii() and part.replace("'", "_").isidentifier() else f"«{part}»" for part in parts)


def root_of(module: str) -> str:
    return module.partition(".")[0]
