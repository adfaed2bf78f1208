"""A notebook as top-level statements, so that one which fails costs nothing but itself.

Their syntax trees tell what they define, which of them an answer needs, and which are copied.
"""

import ast
import builtins
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

# As IPython rewrites `!pip install x` and `%pip install x`.
_INSTALL = re.compile(r"get_ipython\(\)\.\w+\(.*\b(?:pip3?|conda|mamba|uv|apt|apt-get)\b.*install")

# Cell magics that only measure or capture the Python below them.
_WRAPPER = re.compile(r"\A(?:\s*%%(?:time|timeit|capture|prun)\b.*)+")

_NAMING = {"id", "arg", "name"}
_IGNORED = {"annotation", "returns", "type_comment", "kind", "ctx"}
_DEFINING = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


@dataclass(frozen=True)
class Statement:
    cell: int
    position: int  # in its cell
    node: ast.stmt

    @property
    def key(self) -> str:
        return f"{self.cell}.{self.position}"

    @property
    def place(self) -> str:
        return f"Cell {self.cell}, line {self.node.lineno}"


def unwrapped(source: str) -> str:
    """Under such a magic, the whole cell would be one statement. The line numbers stay."""
    return _WRAPPER.sub(lambda magics: "\n" * magics[0].count("\n"), source)


def seems_to_define(source: str, name: str) -> bool:
    """For code that cannot be parsed."""
    return bool(re.search(rf"\b(?:def|class) +{name}\b|\b{name} *=", source))


def defines(node: ast.stmt, name: str) -> bool:
    match node:
        case ast.If(body=body) | ast.With(body=body) | ast.Try(body=body):
            return any(defines(inner, name) for inner in body)
        case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic"), [*_, ast.Constant(cell)])):
            return seems_to_define(str(cell), name)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name == name
        case ast.Assign(targets=[ast.Name(id=target)]) | ast.AnnAssign(target=ast.Name(id=target)):
            return target == name
        case ast.ImportFrom():
            return any((alias.asname or alias.name) == name for alias in node.names)
    return False


def installs_packages(line: str) -> bool:
    return bool(_INSTALL.match(line.strip()[:1000]))


def needed_for(answer_names: Collection[str], statements: Sequence[Statement]) -> set[str]:
    """The keys of the statements that the answers seem to depend on, judged by names alone."""
    names, keys = {"sys", *answer_names}, set[str]()  # sys.path may lead to a module
    while fresh := [s for s in statements if s.key not in keys and _matters(s.node, names)]:
        keys.update(statement.key for statement in fresh)
        nodes = (node for statement in fresh for node in ast.walk(statement.node))
        names.update(node.id for node in nodes if isinstance(node, ast.Name))
    return keys


def _matters(node: ast.AST, names: set[str]) -> bool:
    """Whether it imports, calls `check`, or sets or changes one of `names`."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Call(func=ast.Name(id="check")):
            return True
        case ast.Call(args=[ast.Constant(value="writefile" | "run"), *_]):  # those magics
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name in names
        case ast.Name(ctx=ast.Store()):
            return node.id in names
        case (
            ast.Attribute(value=owner, ctx=ast.Store())
            | ast.Subscript(value=owner, ctx=ast.Store())
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)))
        ):
            return any(isinstance(n, ast.Name) and n.id in names for n in ast.walk(owner))
    return any(_matters(child, names) for child in ast.iter_child_nodes(node))


def fingerprints(statements: Iterable[ast.stmt]) -> set[str]:
    """One for each definition, blind to names, comments, annotations and layout."""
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
