import lxml.html
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

TEXT = """# 01 A loop & more

[Back](00_start_here.ipynb#top), [the manual](../docs/mock.md#faults), [the hub](../hub/a.py),
[a paper](https://example.org/a.ipynb)

% of {runs}`x` ![A loop](figures/loop.svg) <img src="https://example.org/a.png" alt="Far">

![Pasted](attachment:a.png)

```
left open
"""
OLD_PAGE = '<meta name="generator" content="course export">'


def showing(data, **metadata):
    return new_code_cell("'```'", outputs=[new_output("display_data", data)], metadata=metadata)


def test_a_wheel_s_chapters_and_manual_become_pages(course, originals, tmp_path, monkeypatch):
    view = {"model_id": "gone", "version_major": 2, "version_minor": 0}
    still = "<div><p>Still form<script>alert(1)</script>"
    cells = [
        new_markdown_cell(TEXT, attachments={"a.png": {"image/png": "AAAA"}}),
        showing({"application/vnd.jupyter.widget-view+json": view, "text/html": still}),
        showing({"image/png": "BBBB\n"}, alt='A "rising" line'),
        showing({"text/plain": "\x1b[31m<b>a\n\n  b</b>"}),
    ]
    nbformat.write(new_notebook(cells=cells), originals / "01_a b.ipynb")
    (originals.parent / "docs").mkdir()
    (originals.parent / "docs" / "mock.md").write_text("# Mock\n[0](../notebooks/01_a%20b.ipynb)")
    (originals.parent / "README.md").write_text("| Learners | [Mock](docs/mock.md) |")
    site = tmp_path / "site"
    site.mkdir()
    (site / "index.html").write_text(OLD_PAGE)  # as release 0.1.0 marked it
    monkeypatch.chdir(tmp_path)

    result = course("export")
    assert result.exit_code == 0 and f"the originals in {originals}" in result.output
    pages = {path.stem: lxml.html.parse(path).find(".//article") for path in site.rglob("*.html")}
    assert pages.keys() == {"index", "search", "00_start_here", "01_a b", "mock"}
    assert "01 A loop & more" in pages["index"].text_content()
    assert "北京" in pages["00_start_here"].text_content()
    assert "../01_a%20b.html" in pages["mock"].xpath(".//a/@href")
    page = pages["01_a b"]
    assert page.xpath(".//p/a/@href") == [
        "00_start_here.html#top",
        "docs/mock.html#faults",
        "https://example.org/a.ipynb",
    ]
    for part in ("the hub (hub/a.py in the repository)", "% of {runs}x", "Far (https://example"):
        assert part in page.text_content()
    assert {picture.get("alt"): picture.get("src") for picture in page.iter("img")} == {
        "A loop": "data:image/svg+xml;base64,PHN2Zy8+",
        "Pasted": "data:image/png;base64,AAAA",
        'A "rising" line': "data:image/png;base64,BBBB",
    }
    assert [cell.text_content().split("```'")[1].strip() for cell in page.find_class("cell")] == [
        "Still form",
        "",
        "<b>a\n\n  b</b>",
    ]


def test_copies_are_exported_and_only_an_export_is_replaced(course, originals, tmp_path):
    work, site = tmp_path / "work", tmp_path / "site"
    assert course("export", site).exit_code == course("init", work).exit_code == 0
    copy = work / "00_start_here.ipynb"
    copy.write_text(copy.read_text(encoding="utf-8").replace("北京", "Oslo"), encoding="utf-8-sig")
    result = course("export", site, "--from", work)
    assert f"the chapters in {work}" in result.output and "no saved outputs" in result.output
    assert b"Oslo" in (site / "00_start_here.html").read_bytes()

    for mine in (site / "_static" / "book.css", site / "index.html"):
        mine.write_bytes(b"mine")
        result = course("export", site)
        assert result.exit_code == 1 and f"{mine} is not from an earlier" in result.output
        assert mine.read_bytes() == b"mine"
    assert b"Oslo" in (site / "00_start_here.html").read_bytes()


@pytest.mark.parametrize(
    "text", ["{", '{"cells": [{"cell_type": "code", "source": "1", "outputs": [{}]}]}']
)
def test_a_damaged_chapter_is_named(course, originals, tmp_path, text):
    (originals / "01_a.ipynb").write_text(text)
    result = course("export", tmp_path / "site")
    assert result.exit_code == 1 and "01_a.ipynb is damaged" in result.output
    assert not (tmp_path / "site").exists()


def test_a_folder_without_chapters_is_refused(course, originals, tmp_path):
    result = course("export", tmp_path / "site", "--from", tmp_path)
    assert result.exit_code == 1 and "There are no chapters in" in result.output
