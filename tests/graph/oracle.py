"""The graph's rules by brute force, sharing no code with the real thing."""

from dataclasses import dataclass, field


@dataclass
class Sketch:
    id: int
    parent: int
    children: tuple
    disproof: bool
    order: int
    deprecated: bool = False
    stale: bool = False


@dataclass
class Oracle:
    theorems: list
    sketches: list
    status: dict = field(init=False)

    def __post_init__(self):
        self.proved = self.proved_assuming(set())
        self.complete = {s.id for s in self.sketches if self.proved.issuperset(s.children)}
        disproved = {s.parent for s in self.sketches if s.disproof and not s.stale and s.id in self.complete}
        self.conflicts = sorted(self.proved & disproved)
        self.status = {
            t: "Proved" if t in self.proved else "Disproved" if t in disproved else "Open" for t in self.theorems
        }
        self.open = {t for t in self.theorems if self.status[t] == "Open"}
        self.live, self.circular = [], []
        for sketch in sorted(self.sketches, key=lambda s: (s.order, s.id)):
            if sketch.disproof or sketch.deprecated or sketch.stale or sketch.parent not in self.open:
                continue
            if any(self.status[child] == "Disproved" for child in sketch.children):
                continue
            (self.circular if sketch.parent in self.under(sketch.children) else self.live).append(sketch)
        leaves = self.open - {sketch.parent for sketch in self.live}
        self.closability = {leaf: len(self.proved_assuming({leaf}) & self.open) - 1 for leaf in leaves}

    def proved_assuming(self, assumed):
        proofs = [s for s in self.sketches if not s.disproof and not s.stale]
        proved = set(assumed)
        while more := {s.parent for s in proofs if proved.issuperset(s.children)} - proved:
            proved |= more
        return proved

    def under(self, roots):
        reached = set(roots)
        while more := {child for s in self.live if s.parent in reached for child in s.children} - reached:
            reached |= more
        return reached

    def leaves(self, root):
        found = [(leaf, self.closability[leaf]) for leaf in self.under([root]) if leaf in self.closability]
        return sorted(found, key=lambda pair: (-pair[1], pair[0]))
