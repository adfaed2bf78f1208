"""Sphinx, set up to build the book from a folder of Markdown."""

import html
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from course_lib.classroom.site.links import relink
from course_lib.classroom.site.search import Search

TITLE = "The agent loop"
SETTINGS = {
    "project": TITLE,
    "extensions": ["myst_parser", "sphinx_copybutton"],
    "html_theme": "furo",
    "html_title": TITLE,
    "html_static_path": [str(Path(__file__).with_name("static"))],
    "html_css_files": ["book.css"],
    "html_js_files": ["book.js"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
    "highlight_language": "none",
    "pygments_style": "a11y-light",
    "smartquotes": False,
    # The sources are written for Jupyter and GitHub, where MyST's own signs are plain text.
    "myst_all_links_external": True,
    "myst_enable_extensions": ["strikethrough"],
    "myst_disable_syntax": [
        "front_matter",
        "myst_block_break",
        "myst_line_comment",
        "myst_role",
        "myst_target",
    ],
}


def build_book(sources: Path, built: Path, folder_of: Callable[[str], Path]) -> None:
    """`folder_of` a page is where the paths of its pictures start."""

    def finish_page(app: Sphinx, page: str, _: str, context: dict[str, Any], __: object) -> None:
        if "body" in context:
            context["body"] = relink(context["body"], page, app.env.found_docs, folder_of(page))

    with patch_docutils(), docutils_namespace():
        app = Sphinx(
            sources, None, built, sources / ".cache", "html", dict(SETTINGS), None, io.StringIO()
        )
        app.add_search_language(Search)
        # Before Sphinx's own collectors, which run at 500.
        app.connect("doctree-read", _name_sections, priority=400)
        app.connect("doctree-read", _leave_pictures_to_us, priority=400)
        app.connect("html-page-context", finish_page)
        app.build()


def _name_sections(app: Sphinx, document: nodes.document) -> None:
    """Give each heading the anchors that GitHub and Jupyter give it, which links rely on."""
    sections = list(document.findall(nodes.section))
    taken = {anchor for section in sections for anchor in section["ids"]}
    for section in sections:
        title = section[0].astext()
        for anchor in (re.sub(r"[^\w -]", "", title.lower()), title):
            if (anchor := anchor.replace(" ", "-")) and anchor not in taken:
                taken.add(anchor)
                section["ids"].append(anchor)


def _leave_pictures_to_us(app: Sphinx, document: nodes.document) -> None:
    """Sphinx would copy them to a folder. `relink` puts them inside the page."""
    for picture in list(document.findall(nodes.image)):
        source, alt = (html.escape(picture.get(key, "")) for key in ("uri", "alt"))
        tag = nodes.raw("", f'<img src="{source}" alt="{alt}">', format="html")
        picture.parent.replace(picture, tag)
