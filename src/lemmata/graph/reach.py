"""What lies under each watched root, kept up to date so that listing its leaves walks nothing.

`view.roots_above[theorem][root]` counts the live sketches under the root that have the theorem as a
child. Counting is enough because live sketches form no circle.
"""

from collections.abc import Iterable

from lemmata.graph.model import SketchState
from lemmata.graph.view import View


def watch(view: View, root: int) -> None:
    if root not in view.roots_above[root]:
        _count_uses(view, root, [root], 1)


def follow(view: View, sketch: SketchState) -> None:
    """Accounts for a sketch that has just become live, or stopped being live."""
    for root in view.roots_above[sketch.parent]:
        _count_uses(view, root, sketch.children, 1 if sketch.live else -1)


def _count_uses(view: View, root: int, theorems: Iterable[int], change: int) -> None:
    pending = list(theorems)
    while pending:
        theorem = pending.pop()
        uses = view.roots_above[theorem]
        before = uses.pop(root, 0)
        if after := before + change:
            uses[root] = after
        if not (before and after):
            for sketch in view.live_sketches_of(theorem):
                pending += sketch.children
