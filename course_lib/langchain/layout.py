"""Where the nodes and edges of a directed graph go, as Graphviz's `dot` lays them out.

Graphviz gets sizes and no text, so the result does not depend on this machine's fonts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

Point: TypeAlias = tuple[int, int]  # in pixels from the top left

NODE_HEIGHT, LABEL_HEIGHT, MARGIN = 36, 16, 18
_INCH = 72
_MANY_EDGES = 80
_BLANK = '<<table border="0" fixedsize="true" width="{}" height="{}"><tr><td></td></tr></table>>'


@dataclass(frozen=True)
class Route:
    curve: list[Point]  # its start, and three points for each Bézier segment
    tip: Point
    label: Point


@dataclass(frozen=True)
class Layout:
    size: Point
    centres: dict[str, Point]
    routes: list[Route]


def lay_out(widths: Mapping[str, float], edges: Sequence[tuple[str, str, float]]) -> Layout:
    """`widths` are those of the nodes. An edge is (source, target, width of its label)."""
    from pygraphviz import AGraph

    graph = AGraph(directed=True, strict=False, nodesep=0.4, ranksep=0.45)
    # A tangle would take minutes, so it gets less care, and its labels no room of their own.
    if tangled := len(edges) > _MANY_EDGES:
        graph.graph_attr.update(nslimit=0.05, mclimit=0.1, splines="line")
    graph.node_attr.update(shape="box", label=_BLANK.format(10, 10), height=NODE_HEIGHT / _INCH)
    graph.edge_attr.update(arrowsize=0.7)
    ids = {name: f"n{number}" for number, name in enumerate(widths)}
    for name, width in widths.items():
        graph.add_node(ids[name], width=width / _INCH, fixedsize="true")
    for number, (source, target, width) in enumerate(edges):
        room = _BLANK.format(round(width) + 10, LABEL_HEIGHT) if width and not tangled else ""
        graph.add_edge(ids[source], ids[target], key=f"e{number}", label=room)
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left) + MARGIN, round(top - y) + MARGIN

    routes = []
    for number, (source, target, _) in enumerate(edges):
        placed = graph.get_edge(ids[source], ids[target], f"e{number}").attr
        tip, *curve = map(point, placed["pos"].split())
        label = point(placed["lp"]) if placed["lp"] else curve[len(curve) // 2]
        routes.append(Route(curve, tip, label))
    centres = {name: point(graph.get_node(ids[name]).attr["pos"]) for name in widths}
    return Layout(
        (round(right - left) + 2 * MARGIN, round(top - bottom) + 2 * MARGIN), centres, routes
    )
