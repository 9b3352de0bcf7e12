"""A file's header, as Lean reads it."""

import msgspec


class Import(msgspec.Struct, frozen=True, rename="camel"):
    """One import of a header. The flags matter only in a `module` file."""

    module: str
    import_all: bool = False
    is_exported: bool = True
    is_meta: bool = False


class Header(msgspec.Struct, frozen=True):
    lines: tuple[Import, ...] = ()
    is_module: bool = False

    @property
    def imports(self) -> tuple[str, ...]:
        return tuple(line.module for line in self.lines)
