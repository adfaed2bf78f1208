import gc
import itertools
import re
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import Script, ToolCall, connect, faults
from course_lib.agent import Limits, Stop
from course_lib.agent.context import Compact, Offload, Trim, html_to_text
from course_lib.agent.context.offload import Store
from course_lib.agent.context.trim import head_and_tail
from course_lib.tools import ToolError, tool

LONG = "\r\n".join(f"line {number} 第{number}行" for number in range(500))
FETCH = ToolCall("fetch")


def fetching(text):
    return tool(name="fetch", description="Fetch.")(lambda: text)


def handle_in(text):
    return re.search(r"result-\w+", text)[0]


def seen(make_agent, text, hooks):
    llm = connect(Script(FETCH, "Done."))
    assert make_agent(llm, [fetching(text)], hooks=hooks).run("Fetch it.").ok
    return llm.trace[-1].request.messages[-1].text


def saved(text, max_chars=300, **options):
    offload = Offload(max_chars, **options)
    return offload, offload.tools[0], handle_in(offload.shorten(None, FETCH, text, max_chars))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a <b>bo</b>ld\n  word</p><p>next<br>line", "a bold word\nnext\nline"),
        ("<SCRIPT>if (a<b) x('</p>')</SCRIPT><style>p{}</style><!-- no -->yes", "yes"),
        ("<p>3 &lt; 4 &amp;&nbsp;&#x4e2d;</p>", "3 < 4 & 中"),
        ("<table><tr><th>a<th>b<tr><td>1</td><td>2</td></table>", "a | b\n1 | 2"),
        ("<pre>if a:\n    b</pre>", "if a:\n    b"),
        ("<svg><style>x</style><text>42</text></svg><svg/>yes<script>never closed", "42\nyes"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
        ('7<img src=x>8<b style="display: block">9</b>0', "7 8 9 0"),
        ("<progress value=3 max=10></progress>", "[3 of 10]"),
        ("<ul><li>a<ol type=a><li>b<li>c</ol><li>d</ul>", "a\n  a. b\n  b. c\nd"),
        ("<ol type=I start=14><li>a</ol><ol reversed><li>b<li>c</ol>", "XIV. a\n2. b\n1. c"),
        (
            "<table><tbody><tr><td rowspan=0>a<td>b<tr><td>c</tbody><tr><td>d</table>",
            "a | b\n(as above) | c\nd",
        ),
        ("<div>" * 5000 + "deep", "deep"),
        ("", ""),
        ("10<sup>6</sup>, 10<sup>-3</sup> m, 2<sup>n + 1</sup>", "10^6, 10^-3 m, 2^(n + 1)"),
        ("H<sub>2</sub>O, 2<sup>3</sup>4, x<sup></sup>", "H_(2)O, 2^(3)4, x"),
        ("<p><del>99</del><ins>79</ins>", "[deleted: 99] 79"),
        ('$<b style="text-decoration: line-through">99</b>79', "$ [deleted: 99] 79"),
        ("<span hidden>99</span>79", "[hidden: 99] 79"),
        ("<math><mfrac><mn>1</mn><msup><mn>2</mn><mn>3</mn></msup></mfrac>", "frac(1, sup(2, 3))"),
        ("<table><tr> <td></td> <td>a<td>b<tr><td>1<td><td>3</table>", " | a | b\n1 |  | 3"),
        ("<table><tr><td><p>a</p><p>b|c</p><td>d<br>e</table>f", "a; b\\|c | d; e\nf"),
        (
            "<table><tr><td rowspan=2>a<td colspan=2>b<td rowspan=2>c<tr><td>d<tr><td>e</table>",
            "a | b | (as left) | c\n(as above) | d |  | (as above)\ne",
        ),
        ("<table><tr><td><table><tr><td>a<td>b<tr><td>c</table><td>d</table>", "[a | b; c] | d"),
        ("<ol start=4><li><p>a<li value=9>b</ol><ul><li>c</ul>", "4. a\n9. b\nc"),
        ("<button>1</button><button>2</button><details>3</details>", "1 2\n3"),
        ("<img alt=Yes><input type=checkbox><input value=7>", "[Yes] [not checked] [7]"),
        ("a<![ if x ]>b<![endif]>c", "abc"),
        ("<p>" + "while i<n " * 8000, ("while i<n " * 8000).strip()),
        ('<?xml version="1.0" encoding="gbk"?><meta charset="gbk"><p>中\ud800', "中?"),
    ],
    ids=itertools.count(),
)
def test_html_to_text(html, text):
    assert html_to_text(html) == text


TAGS = ["table", "tr", "td", "ol", "li", "p", "pre", "sup", "del", "b", "mfrac", "body", "html"]
PIECES = [f"<{end}{tag}>" for tag in TAGS for end in ("", "/")]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "<td rowspan=3 colspan=2>", "<![", " ", "§"])))
def test_any_tag_soup_keeps_its_text(pieces):
    html = "".join(pieces)
    assert html_to_text(html).count("§") == html.count("§") or "<![" in html


def test_a_page_that_is_nested_too_deeply_is_left_as_html(make_agent):
    page = "<div>" * 10_001
    with pytest.raises(ValueError, match="10,000 deep"):
        html_to_text(page)
    assert seen(make_agent, page, [Trim(300)]).startswith("<div>")


@pytest.mark.parametrize("paragraphs", [1, 99])
def test_offload_keeps_the_page_as_well_as_its_text(make_agent, paragraphs):
    page = f"<html><style>{'p{}' * 99}</style>" + '<p><a href="/next">Next</a></p>' * paragraphs
    offload = Offload(9000)
    shown = seen(make_agent, page, [Trim(300), offload])
    *text, original = re.findall(r"result-\w+", shown)
    assert len(shown) <= 300 and "Next" in shown and "/next" not in shown
    assert offload.tools[0](original) == page
    assert [offload.tools[0](handle).count("Next") for handle in text] == [99] * (paragraphs > 1)


def test_no_key_is_saved():
    offload, _, handle = saved(f"sk-ant-{'Ab1' * 200}")
    assert "Ab1" not in (offload.folder / f"{handle}.txt").read_text()


def test_a_result_outlives_a_failed_request_for_its_summary(make_agent):
    llm = connect(Script(FETCH), faults=[faults.bad_key(on=[2, 3])])
    result = make_agent(llm, [fetching(LONG)], hooks=[Offload(summarise=True)]).run("Go.")
    assert result.error.kind == "bad_key" and "It opens: line 0" in result.history[2].text


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 3000), st.integers(300, 1200))
def test_head_and_tail_fits_and_counts_what_it_left_out(length, limit):
    text = LONG[:length]
    short = head_and_tail(text, limit)
    assert len(short) <= limit
    if length <= limit:
        assert short == text
    else:
        head, count, tail = re.split(r"\n\[\.\.\. ([\d,]+) characters left out \.\.\.\]\n", short)
        assert text.startswith(head) and text.endswith(tail)
        assert len(head) + int(count.replace(",", "")) + len(tail) == length


def test_trim_reads_pages_and_leaves_code_and_short_results_alone(make_agent):
    page = f"\ufeff<!-- x --><!DOCTYPE html><script>{'x' * 900}</script><p>Hello</p>"
    assert seen(make_agent, page, [Trim(300)]) == "Hello"
    assert "DOCTYPE" in seen(make_agent, page, [Trim(300, keep_html=True)])
    assert seen(make_agent, "<p>Hello</p>", [Trim(300)]) == "<p>Hello</p>"
    assert seen(make_agent, "print('<p>')\n" * 99, [Trim(300)]).startswith("print('<p>')")


def test_a_long_error_is_trimmed_and_stays_an_error(make_agent):
    @tool
    def fetch():
        raise ToolError(LONG)

    result = make_agent(connect(Script(FETCH, "Done.")), [fetch], hooks=[Trim(300)]).run("Go.")
    assert result.history[2].is_error and len(result.history[2].text) <= 300


@pytest.mark.parametrize("order", [1, -1])
def test_the_file_is_whole_in_any_order_and_what_is_read_back_is_left_alone(make_agent, order):
    def model(request):
        last = request.messages[-1]
        if len(request.messages) == 3:
            return ToolCall("read_result", {"handle": handle_in(last.text)})
        return FETCH if last.role == "user" else "Done."

    offload = Offload(1000)
    hooks = [Trim(300), offload][::order]
    result = make_agent(connect(model), [fetching(LONG)], hooks=hooks).run("Go.")
    assert result.history[4].text == f"{LONG[:1000]}\n[More from offset 1000.]"
    assert [path.read_bytes() for path in offload.folder.iterdir()] == [LONG.encode()]


def test_the_parts_add_up_to_the_whole():
    _, read, handle = saved(LONG)
    parts = [read(handle, offset=start) for start in range(0, len(LONG), 300)]
    assert "".join(part[:300] for part in parts) == LONG
    assert "More" not in parts[-1]
    for offset in (-1, len(LONG)):
        with pytest.raises(ToolError, match="offset"):
            read(handle, offset=offset)


def test_find_is_literal_bounded_and_goes_on_where_it_stopped():
    _, read, handle = saved(LONG)
    assert read(handle, "LINE 499") == f"[{LONG.index('line 499')}] line 499 第499行"
    assert "Nothing matches" in read(handle, ".*")
    lines, offset = [], ["0"]
    while offset:
        part = read(handle, "line", int(offset[0]))
        assert len(part) < 400
        lines += re.findall(r"line (\d+)", part)
        offset = re.findall(r"from offset (\d+)", part)
    assert lines == [str(number) for number in range(500)]
    _, read, handle = saved("a" * 9000 + "needle" + "b" * 9000)
    assert read(handle, "needle") == f"[8900] {'a' * 100}needle{'b' * 100}"


def test_a_handle_stays_in_its_folder(tmp_path):
    other = Store(tmp_path / "other")
    foreign = other.save("private")
    offload, read, handle = saved(LONG, folder=tmp_path / "own")
    (offload.folder / "notes.txt").write_text("private", encoding="utf-8")
    outside = str(other.folder / foreign)
    for bad in (foreign, f"../other/{foreign}", outside, "notes", "", "..", "a\0", "x" * 9000):
        with pytest.raises(ToolError, match="No saved result"):
            read(bad)
    (offload.folder / f"{handle}.txt").write_text("edited", encoding="utf-8")
    with pytest.raises(ToolError, match="changed"):
        read(handle)


def test_a_link_is_neither_read_nor_written_through(tmp_path):
    offload, read, handle = saved(LONG, folder=tmp_path / "own")
    outside, path = tmp_path / "outside.txt", offload.folder / f"{handle}.txt"
    path.rename(outside)
    try:
        path.symlink_to(outside)
    except OSError:
        pytest.skip("This user cannot make links.")
    with pytest.raises(ToolError, match="No saved result"):
        read(handle)
    outside.write_text("mine", encoding="utf-8")
    offload.shorten(None, FETCH, LONG, 300)
    assert outside.read_text(encoding="utf-8") == "mine" and read(handle).startswith("line 0")


def test_only_the_temporary_folder_is_removed(tmp_path):
    temporary, handle = saved(LONG)[0].folder, saved(LONG, folder=tmp_path)[2]
    gc.collect()
    assert not temporary.exists()
    assert Offload(folder=tmp_path).tools[0](handle).startswith("line 0")


def test_a_result_that_cannot_be_saved_is_kept(make_agent):
    offload = Offload()
    offload.folder.rmdir()
    offload.folder.touch()
    with pytest.warns(UserWarning, match="stays in the history"):
        assert seen(make_agent, LONG, [offload, Trim(300)]) == LONG
    offload.folder.unlink()


@pytest.mark.parametrize(
    ("reply", "shown"), [("<summary>500 lines</summary>", "Summary: 500 lines"), ("No.", "line 0")]
)
def test_offload_can_ask_for_a_summary(make_agent, reply, shown):
    llm = connect(Script(FETCH, reply, "Done."))
    result = make_agent(llm, [fetching(LONG)], hooks=[Offload(summarise=True)]).run("Go.")
    assert shown in result.history[2].text and result.usage == llm.trace.usage


def test_a_repeated_call_is_still_noticed(make_agent):
    agent = make_agent(connect(Script(*[FETCH] * 9)), [fetching(LONG)], hooks=[Offload()])
    assert agent.run("Go.").stop is Stop.REPEATED_CALL


@pytest.mark.parametrize("strategy", [Trim, Offload])
def test_a_result_that_missed_after_call_is_shortened_on_resume(make_agent, strategy):
    llm = connect(Script(FETCH, "Done."), context_window=600)
    hooks = [Compact(max_tokens=500), strategy(300)]
    agent = make_agent(llm, [fetching(LONG)], hooks=hooks, limits=Limits(max_steps=1))
    stopped = make_agent(llm, [fetching(LONG)], limits=Limits(max_steps=1)).run("Go.")
    assert stopped.history[2].text == LONG
    assert agent.resume(stopped).ok and len(llm.trace) == 2


def test_runs_can_share_a_folder():
    store, handles = Store(None), []
    threads = [threading.Thread(target=lambda: handles.append(store.save(LONG))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [store.load(handle) for handle in handles] == [LONG] * 8


@pytest.mark.parametrize(
    "make",
    [
        lambda: Trim(10),
        lambda: Trim("2000"),
        lambda: Offload(None),
        lambda: Offload(folder=__file__),
        lambda: Compact(every=0),
        lambda: Compact(keep=0),
        lambda: Compact(max_tokens=True),
    ],
)
def test_bad_settings_are_refused_at_once(make):
    with pytest.raises(ValueError, match=r"whole number|folder"):
        make()
