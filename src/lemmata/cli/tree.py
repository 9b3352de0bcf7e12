"""A theorem's decomposition, drawn as a tree."""

from collections import defaultdict

from rich.text import Text
from rich.tree import Tree

from lemmata import wire
from lemmata.cli.text import colour, plain

_MARKS = {"Proved": "✓", "Disproved": "✗", "Open": "○"}


def _sketch_label(sketch: wire.GraphNode, children: list[wire.GraphNode]) -> Text:
    kind = "disproof" if sketch.proof_type == "disprove" else "proof" if sketch.status == "ACCEPTED" else "sketch"
    note = ""
    if sketch.stale:
        note = " (stale)"
    elif sketch.circular:
        note = " (circular)"
    elif any(child.status == "Disproved" for child in children):
        note = " (rests on a false statement)"
    return plain(f"{kind} {str(sketch.submission_id)[:8]}{note}", "dim")


def tree(graph: wire.Graph) -> Tree:
    nodes = {node.theorem_id or f"sketch-{node.submission_id}": node for node in graph.nodes}
    below: defaultdict[str, list[str]] = defaultdict(list)
    for edge in graph.edges:
        below[edge.target].append(edge.source)
    drawn: set[str] = set()

    def draw(key: str, into: Tree) -> None:
        node = nodes[key]
        sketches = [sketch for sketch in below[key] if below[sketch]]
        label = Text.assemble((_MARKS[node.status] + " ", colour(node.status)), plain(str(node.theorem_name)))
        if node.closability:
            label.append(f"  closes {node.closability}", "yellow")
        if key in drawn and sketches:
            into.add(label.append("  (above)", "dim"))
            return
        drawn.add(key)
        branch = into.add(label)
        for sketch in sketches:
            # The one way to a theorem needs no line of its own.
            usual = len(below[key]) == 1 and nodes[sketch].proof_type == "prove"
            usual = usual and not nodes[sketch].stale and (nodes[sketch].live or nodes[sketch].status == "ACCEPTED")
            children = [nodes[child] for child in below[sketch]]
            parent = branch if usual else branch.add(_sketch_label(nodes[sketch], children))
            for child in below[sketch]:
                draw(child, parent)

    top = Tree("", hide_root=True, guide_style="dim")
    draw(next(iter(nodes)), top)
    if graph.warning:
        top.add(plain("… deeper levels are not shown; use --depth", "dim"))
    return top
