from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware
from langgraph.graph import END, START, MessagesState, StateGraph

from course_lib import Planner, connect
from course_lib.langchain import draw, drawing
from course_lib.langchain.layout import NODE_HEIGHT, lay_out
from course_lib.tools import get_weather


def parts(picture, tag):
    return ElementTree.fromstring(picture.svg).findall(f"{{*}}{tag}")


def looping(name="work", label="again"):
    builder = StateGraph(MessagesState).add_node(name, lambda state: {}).add_edge(START, name)
    return builder.add_conditional_edges(name, lambda state: "done", {label: name, "done": END})


def test_edges_are_listed_and_drawn_with_their_labels():
    picture = draw(looping().compile())
    assert str(picture) == "START --> work\nwork ..> work (again)\nwork ..> END (done)"
    assert picture._repr_svg_() == picture.svg
    words = sorted(text.text for text in parts(picture, "text"))
    assert words == ["END", "START", "again", "done", "work"]
    lines = [path for path in parts(picture, "path") if path.get("stroke")]
    assert sorted("stroke-dasharray" in line.attrib for line in lines) == [False, True, True]


def test_middleware_gets_its_nodes_inside_the_picture_and_the_same_way_each_time():
    def agent():
        middleware = [ModelCallLimitMiddleware(run_limit=2), HumanInTheLoopMiddleware({"a": True})]
        model = connect(Planner()).langchain()
        return create_agent(model, [get_weather.langchain()], middleware=middleware)

    picture, shape = draw(agent()), agent().get_graph()
    assert picture == draw(agent())
    words = [text.text for text in parts(picture, "text")]
    assert words.count("after_model") == 2 and "HumanInTheLoopMiddleware" in words
    assert len(parts(picture, "path")) == 2 * len(shape.edges)
    page, *boxes = parts(picture, "rect")
    assert len(boxes) == len(shape.nodes)
    for box in boxes:
        for start, size in (("x", "width"), ("y", "height")):
            assert 0 < int(box.get(start)) < int(page.get(size)) - int(box.get(size))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ('<b>"a" & </b>', '<b>"a" & </b>'),
        ("查天气", "查天气"),
        ("a\0b\nc\ufffe", "a b c "),
        ("n" * 500, "n" * 59 + "…"),
    ],
    ids=["markup", "Chinese", "control", "long"],
)
def test_a_name_stays_text(name, shown):
    picture = draw(looping(name, label=name + "!").compile())
    assert shown in [text.text for text in parts(picture, "text")]


def test_what_cannot_be_drawn_is_refused_with_advice(monkeypatch):
    with pytest.raises(TypeError, match=r"compile\(\)"):
        draw(looping())
    monkeypatch.setattr(drawing, "MAX_EDGES", 2)
    with pytest.raises(ValueError, match="3 edges"):
        draw(looping().compile())


NAMES = st.sampled_from("abcdefg")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.tuples(NAMES, NAMES, st.integers(0, 90)), max_size=14))
def test_in_any_graph_nothing_overlaps_and_every_edge_joins_its_nodes(edges):
    widths = {name: 60 + ord(name) % 3 * 50 for name in "abcdefg"}
    layout = lay_out(widths, edges)

    def gap(point, name):
        x, y = layout.centres[name]
        return max(abs(point[0] - x) - widths[name] / 2, abs(point[1] - y) - NODE_HEIGHT / 2)

    for (source, target, _), route in zip(edges, layout.routes, strict=True):
        assert abs(gap(route.curve[0], source)) < 4 and abs(gap(route.tip, target)) < 4
    for a, b in combinations(widths, 2):
        (ax, ay), (bx, by) = layout.centres[a], layout.centres[b]
        assert abs(ay - by) > NODE_HEIGHT or abs(ax - bx) > (widths[a] + widths[b]) / 2


def test_a_tangle_keeps_every_edge_and_label_on_the_page():
    edges = [(a, b, 40) for a in "abcdefghij" for b in "abcdefghij"]
    layout = lay_out(dict.fromkeys("abcdefghij", 80), edges)
    width, height = layout.size
    assert len(layout.routes) == 100
    assert all(0 < x < width and 0 < y < height for r in layout.routes for x, y in (r.tip, r.label))
