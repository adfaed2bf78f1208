"""A solution's file as one text that can be pasted into a cell."""

import ast
import tokenize
from collections.abc import Iterator
from pathlib import Path


def listing(path: Path) -> str:
    """The file's code. `from .other import name` brings in the code of the file beside it."""
    imports: list[str] = []
    bodies = list(_bodies(path, imports, set()))
    heading = "\n".join(dict.fromkeys(imports))
    return "\n\n\n".join(filter(None, [heading, *bodies]))


def _bodies(path: Path, imports: list[str], seen: set[Path]) -> Iterator[str]:
    """The code below each file's opening imports, with what it needs first."""
    if path in seen:
        return
    seen.add(path)
    with tokenize.open(path) as file:
        source = file.read()
    end = 0
    module = ast.parse(source, path)
    for node in module.body[ast.get_docstring(module) is not None :]:
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from _bodies(path.with_name(f"{node.module}.py"), imports, seen)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(ast.unparse(node))
        else:
            break
        end = node.end_lineno or node.lineno
    yield "\n".join(source.split("\n")[end:]).strip()
