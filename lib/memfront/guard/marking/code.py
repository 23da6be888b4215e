"""Find the program in a reply: in one fence or several, bare, or as a function's body alone."""

import ast
import re
import textwrap
import warnings

from memfront.guard.marking.extraction import visible

FENCE = re.compile(r"^[ \t]*(?:```|~~~)[^\n]*\n?", re.MULTILINE)
OPENING = re.compile(r"^(?:(?:async )?def |class |import |from \S+ import |@\w)", re.MULTILINE)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<reply>", "exec", dont_inherit=True)
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def blocks(text: str) -> list[str]:
    """What the fences hold. A lone fence after code closes a block that the prompt opened."""
    parts = FENCE.split(text)
    if len(parts) == 1 or (len(parts) == 2 and _looks_like_code(parts[0])):
        return parts[:1] if _looks_like_code(parts[0]) else []
    return [part for part in parts[1::2] if part.strip()]


def _looks_like_code(text: str) -> bool:
    return bool(OPENING.search(text) or re.search(r"(?m)^(?: {2}|\t)[ \t]*return\b|^return ", text))


def extract_code(text: str) -> str | None:
    """Every block that defines something, without the model's own demonstrations.

    A body alone comes back indented. Code that does not compile comes back as it is.
    """
    found, kept, defines = blocks(visible(text) or ""), [], False
    for block in found:
        if (tree := parsed(textwrap.dedent(block))) is None:
            body = textwrap.indent(textwrap.dedent(block), "    ")
            if not defines and parsed(f"def f():\n{body}") and _looks_like_code(block):
                return body
            tree = _between_prose(textwrap.dedent(block))
        nodes = [node for node in (tree.body if tree else []) if not _is_for_show(node)]
        own = any(isinstance(node, DEFINITIONS) or _is_lambda(node) for node in nodes)
        kept += nodes if own else [node for node in nodes if _is_setting(node)]
        defines |= own
    if not defines:
        return found[0] if found else None
    kept.sort(key=lambda node: getattr(node, "module", "") != "__future__")
    return "".join(f"{ast.unparse(node)}\n" for node in kept)


def _between_prose(block: str) -> ast.Module | None:
    """From the first line of code to the last unindented line before which it all compiles."""
    if not (start := OPENING.search(block)):
        return None
    block = block[start.start() :]
    ends = [len(block), *reversed([line.start() for line in re.finditer(r"(?m)^\S", block)])]
    return next(filter(None, (parsed(block[:end]) for end in ends[:50] if end)), None)


def _is_lambda(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)


def _is_setting(node: ast.stmt) -> bool:
    """An import or a constant, as opposed to a trial of the function."""
    if isinstance(node, ast.Assign):
        return not any(isinstance(part, ast.Call) for part in ast.walk(node))
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_for_show(node: ast.stmt) -> bool:
    """An assertion, a print, or the question's empty function said again."""
    if isinstance(node, ast.FunctionDef):
        lines = (
            getattr(line, "value", line) if type(line) is ast.Expr else line for line in node.body
        )
        return all(isinstance(line, ast.Constant | ast.Pass) for line in lines)
    printed = isinstance(node, ast.Expr) and ast.unparse(node).startswith("print(")
    return printed or isinstance(node, ast.Assert)
