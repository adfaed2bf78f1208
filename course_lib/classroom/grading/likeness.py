"""Whether code is a shipped solution, apart from names, comments, annotations and layout."""

import ast
import builtins
import hashlib
from collections.abc import Iterable, Iterator

_NAMING = {"id", "arg", "name"}
_IGNORED = {"annotation", "returns", "type_comment", "kind", "ctx"}
_DEFINING = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


def fingerprints(statements: Iterable[ast.stmt]) -> set[str]:
    """One for each definition."""
    texts = (" ".join(_words(node, {})) for node in statements if isinstance(node, _DEFINING))
    return {hashlib.sha256(text.encode("ascii")).hexdigest() for text in texts}


def _words(root: ast.AST, numbers: dict[str, int]) -> Iterator[str]:
    """The tree, with each name replaced by its place in the order of first use."""
    pending: list[object] = [root]
    while pending:
        match node := pending.pop():
            case ast.Expr(value=ast.Constant()):  # a docstring
                pass
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                pending.append(ast.Assign([target], value))
            case ast.AST():
                yield type(node).__name__
                for field, content in ast.iter_fields(node):
                    is_own = field in _NAMING and not isinstance(node, ast.keyword | ast.alias)
                    if is_own and isinstance(content, str) and not hasattr(builtins, content):
                        yield str(numbers.setdefault(content, len(numbers)))
                    elif field not in _IGNORED:
                        pending.append(content)
            case list():
                pending += ["]", *reversed(node)]
            case _:
                yield hex(node) if type(node) is int else ascii(node)
