"""The registered modules, as if some more had been registered."""

from lemmata.lean.scope import Registered, Registry


class Overlay:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._added: dict[str, tuple[Registered, str]] = {}

    def add(self, registered: Registered, text: str) -> None:
        self._added[registered.module] = registered, text

    def find(self, module: str) -> Registered | None:
        return self._added[module][0] if module in self._added else self._registry.find(module)

    def text_of(self, module: str) -> str:
        return self._added[module][1] if module in self._added else self._registry.text_of(module)
