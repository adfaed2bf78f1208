"""A compiled graph as an SVG picture. LangGraph's own `draw_mermaid_png` needs a web service."""

import copy
import unicodedata
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.runnables.graph import Edge

from course_lib.langchain.layout import Slot, lay_out

MAX_EDGES = 300
MAX_LABEL = 60
_ENDS = {"__start__": "START", "__end__": "END"}
_HOOKS = ("before_agent", "before_model", "after_model", "after_agent")
_MARGIN, _ROW, _HALF_HEIGHT, _LOOP, _ARROW = 18, 38, 18, 34, 7
_INK, _LINE = "#1f2937", "#64748b"
_COLOURS = {  # fill, outline
    "end": ("#f1f5f9", "#64748b"),
    "tools": ("#dcfce7", "#15803d"),
    "middleware": ("#fef3c7", "#b45309"),
    "other": ("#dbeafe", "#1d4ed8"),
}


@dataclass(frozen=True, repr=False)
class Drawing:
    """A notebook shows `svg`, and `print` shows `text`: an edge a line."""

    svg: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def draw(graph: Runnable[Any, Any]) -> Drawing:
    """Draw a compiled graph, offline. Conditional edges are dashed, and middleware is amber."""
    if not isinstance(graph, Runnable):
        raise TypeError(
            "draw takes what builder.compile() or create_agent() returns, not a"
            f" {type(graph).__name__}."
        )
    shape = _with_every_target(graph).get_graph()
    if len(shape.edges) > MAX_EDGES:
        raise ValueError(
            f"This graph has {len(shape.edges)} edges, and draw takes {MAX_EDGES} at most."
            " graph.get_graph().draw_mermaid() gives it as text."
        )
    names = {key: _shown(_ENDS.get(key, node.name)) for key, node in shape.nodes.items()}
    order = {key: position for position, key in enumerate(names)}
    edges = sorted(shape.edges, key=lambda e: (order[e.source], order[e.target], _label(e)))
    text = "\n".join(
        f"{names[edge.source]} {'..>' if edge.conditional else '-->'} {names[edge.target]}"
        + (f" ({_label(edge)})" if _label(edge) else "")
        for edge in edges
    )
    return Drawing(_picture(names, edges, text), text)


def _with_every_target(graph: Any) -> Any:
    """A router that lists no targets may go anywhere. LangGraph would show it going to END."""
    branches = getattr(getattr(graph, "builder", None), "branches", {})
    if all(branch.ends for named in branches.values() for branch in named.values()):
        return graph
    builder = copy.copy(graph.builder)
    anywhere = {name: name for name in (*builder.nodes, "__end__")}
    builder.branches = {
        source: {name: each._replace(ends=each.ends or anywhere) for name, each in named.items()}
        for source, named in branches.items()
    }
    return builder.compile()


def _picture(names: dict[str, str], edges: list[Edge], description: str) -> str:
    loops = {edge.source: edge for edge in edges if edge.source == edge.target}
    links = [edge for edge in edges if edge.source != edge.target]
    boxes = {key: max(80, *(_width(line) + 24 for line in _lines(n))) for key, n in names.items()}
    room = boxes | {key: boxes[key] + 2 * (_LOOP + _width(_label(loops[key]))) for key in loops}
    nodes, routes = lay_out(room, [(e.source, e.target, _width(_label(e))) for e in links])

    slots = [*nodes.values(), *(slot for route in routes for slot in route)]
    left = min(slot.x - slot.width / 2 for slot in slots) - _MARGIN
    for slot in set(slots):
        slot.x -= left
    width = round(max(slot.x + slot.width / 2 for slot in slots) + _MARGIN)
    height = max(map(_y, slots)) + _HALF_HEIGHT + _MARGIN
    box_of = {nodes[key]: box for key, box in boxes.items()}
    routed = list(zip(links, routes, strict=True))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" role="img" font-family="system-ui, sans-serif"'
            f' font-size="13" text-anchor="middle" fill="{_INK}">',
            f"<desc>{escape(description)}</desc>",
            f'<rect width="{width}" height="{height}" rx="12" fill="#fff"/>',
            *(_link(edge, route, box_of) for edge, route in routed),
            *(
                _tag(_label(edge), route[1].x, _y(route[1]))
                for edge, route in routed
                if _label(edge)
            ),
            *(_loop(edge, nodes[key], boxes[key]) for key, edge in loops.items()),
            *(_node(key, name, nodes[key], boxes[key]) for key, name in names.items()),
            "</svg>",
        ]
    )


def _shown(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable if len(printable) <= MAX_LABEL else printable[: MAX_LABEL - 1] + "…"


def _label(edge: Edge) -> str:
    return "" if edge.data is None else _shown(str(edge.data))


def _lines(name: str) -> list[str]:
    """LangChain names a middleware's node `Owner.hook`, which takes two lines."""
    owner, _, hook = name.rpartition(".")
    return [owner, hook] if owner and hook in _HOOKS else [name]


def _width(text: str) -> float:
    """A generous guess: the font is the reader's."""
    wide = [c in "mwMW" or unicodedata.east_asian_width(c) in "WF" for c in text]
    return sum(13 if w else 9.5 if c.isupper() else 7.5 for c, w in zip(text, wide, strict=True))


def _y(slot: Slot) -> int:
    return _MARGIN + _HALF_HEIGHT + slot.row * _ROW


def _port(node: Slot, towards: Slot, box: float) -> float:
    """Edges that meet one side of a node are spread along it, in the order that they arrive."""
    side = sorted(node.above if towards.row < node.row else node.below, key=lambda slot: slot.x)
    spacing = min(26, (box - 20) / len(side))
    middle = (len(side) - 1) / 2
    slack = max(0, box / 2 - 20 - middle * spacing)
    lean = max(-slack, min(slack, (side[0].x + side[-1].x) / 2 - node.x))
    return node.x + lean + (side.index(towards) - middle) * spacing


def _link(edge: Edge, route: list[Slot], box_of: dict[Slot, float]) -> str:
    source, *between, target = route
    down = 1 if source.row < target.row else -1
    tip_x, tip_y = _port(target, between[-1], box_of[target]), _y(target) - down * _HALF_HEIGHT
    points = [(_port(source, between[0], box_of[source]), _y(source) + down * _HALF_HEIGHT)]
    for slot in between:
        if slot.row % 2 == 0:  # straight past the nodes of this row
            points += [(slot.x, _y(slot) + down * side * _HALF_HEIGHT) for side in (-1, 1)]
        elif slot.width:
            points.append((slot.x, _y(slot)))
    points.append((tip_x, tip_y - down * _ARROW))
    curves = "".join(
        f" C{x1:.0f},{(y1 + y2) // 2} {x2:.0f},{(y1 + y2) // 2} {x2:.0f},{y2}"
        for (x1, y1), (x2, y2) in pairwise(points)
    )
    head = f"M{tip_x:.0f},{tip_y} l-4,{-down * _ARROW} h8 z"
    return _arrow(edge, f"M{points[0][0]:.0f},{points[0][1]}{curves}", head)


def _loop(edge: Edge, slot: Slot, box: float) -> str:
    x, y, label = round(slot.x + box / 2), _y(slot), _label(edge)
    line = f"M{x},{y - 9} c{_LOOP},-8 {_LOOP},18 {_ARROW},18"
    tag = _tag(label, x + _LOOP + _width(label) / 2, y) if label else ""
    return _arrow(edge, line, f"M{x},{y + 9} l{_ARROW},-4 v8 z") + tag


def _arrow(edge: Edge, line: str, head: str) -> str:
    dashes = ' stroke-dasharray="5 4"' if edge.conditional else ""
    return (
        f'<path d="{line}" fill="none" stroke="{_LINE}" stroke-width="1.5"{dashes}/>'
        f'<path d="{head}" fill="{_LINE}"/>'
    )


def _tag(label: str, x: float, y: int) -> str:
    width = _width(label)
    return (
        f'<rect x="{x - width / 2:.0f}" y="{y - 8}" width="{width:.0f}" height="16" fill="#fff"/>'
        f'<text x="{x:.0f}" y="{y + 4}" font-style="italic">{escape(label)}</text>'
    )


def _node(key: str, name: str, slot: Slot, box: float) -> str:
    lines = _lines(name)
    role = "end" if key in _ENDS else "middleware" if len(lines) == 2 else "other"
    fill, outline = _COLOURS["tools" if key == "tools" else role]
    top = _y(slot) + 4 - 7 * (len(lines) - 1)
    return (
        f'<rect x="{slot.x - box / 2:.0f}" y="{_y(slot) - _HALF_HEIGHT}" width="{box:.0f}"'
        f' height="{2 * _HALF_HEIGHT}" rx="{_HALF_HEIGHT if key in _ENDS else 8}" fill="{fill}"'
        f' stroke="{outline}" stroke-width="1.5"/>'
    ) + "".join(
        f'<text x="{slot.x:.0f}" y="{top + 15 * number}">{escape(line)}</text>'
        for number, line in enumerate(lines)
    )
