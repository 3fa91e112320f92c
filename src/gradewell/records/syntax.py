"""Parses a function's code without comments and layout, and finds what it mutates."""

import ast
import linecache
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import CodeType

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MUTATORS = frozenset(
    [
        "append",
        "appendleft",
        "extend",
        "insert",
        "add",
        "update",
        "setdefault",
        "pop",
        "popleft",
        "popitem",
        "remove",
        "discard",
        "clear",
        "sort",
        "move_to_end",
    ]
)


def read_definition(code: CodeType) -> tuple[Definition | None, bool]:
    """The syntax tree of some code, and whether its file still compiles to exactly that code."""
    compiled, by_line = _parsed(_source(code.co_filename))
    found = [node for node in by_line.get(code.co_firstlineno, ()) if _name(node) == code.co_name]
    places = [(line, column) for line, _, column, end in code.co_positions() if line and end]

    def fit(node: Definition) -> tuple[int, int]:
        """Lambdas may share a line: take the innermost one that holds the instructions."""
        body = node.body if isinstance(node, ast.Lambda) else node
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return sum(start <= place < end for place in places), node.col_offset

    return max(found, key=fit, default=None), code in compiled


def outline(node: object) -> object:
    """A syntax tree as plain values, which are the same in every version of Python."""
    if isinstance(node, list):
        return [outline(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = {name: outline(value) for name, value in ast.iter_fields(node) if value}
    return [type(node).__name__, fields]


def file_outline(file: str) -> object:
    return outline(ast.parse(_source(file)))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def changed_paths(definition: Definition) -> Iterator[Sequence[object]]:
    """What a function changes outside itself: `self.seen["a"] += 1` is `self, seen, a`.

    A path that ends in `...` stands for the items of a container.
    """
    for node in ast.walk(definition):
        if isinstance(node, ast.Global | ast.Nonlocal):
            stores = (n for n in ast.walk(definition) if isinstance(n, ast.Name))
            yield from ([n.id] for n in stores if n.id in node.names and _is_written(n))
        elif isinstance(node, ast.Attribute | ast.Subscript) and _is_written(node):
            yield _path(node)
        elif isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            yield [*_path(node.value), ...]


def imported_modules(definition: Definition) -> Iterator[str]:
    """What the imports inside a function may name. A relative one starts with dots."""
    for node in ast.walk(definition):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            yield base
            yield from (f"{base}{'.' * bool(node.module)}{alias.name}" for alias in node.names)


def _source(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


@lru_cache(maxsize=64)
def _parsed(source: str) -> tuple[set[CodeType], dict[int, list[Definition]]]:
    """All the code that a file compiles to, and its functions by their first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            compiled = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return set(), {}
    by_line: dict[int, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = [*getattr(node, "decorator_list", ()), node][0]
            by_line.setdefault(first.lineno, []).append(node)
    return set(nested_code(compiled)), by_line


def _name(node: Definition) -> str:
    return getattr(node, "name", "<lambda>")


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_written(node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _path(node: ast.expr) -> list[object]:
    if isinstance(node, ast.Attribute):
        return [*_path(node.value), node.attr]
    if isinstance(node, ast.Subscript):
        return [*_path(node.value), getattr(node.slice, "value", ...) if _is_key(node) else ...]
    return [node.id if isinstance(node, ast.Name) else None]


def _is_key(node: ast.Subscript) -> bool:
    return isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
