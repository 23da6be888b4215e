"""An executed notebook as a page with nothing to fetch from a network, by way of nbconvert."""

import base64
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jinja2
import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters import Highlight2HTML
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from memfront.report.outputs import WIDGET

TEMPLATES = Path(__file__).with_name("templates")
# A cell that draws or records is folded, unless its section works an example by hand.
REPORTS = re.compile(r"\b(?:report|article)\.(?!published|as_published)\w+\(")


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers draw themselves; nbconvert's MathJax needs a CDN."""

    pages: Collection[str] = ()  # the notebooks that have one

    def inline_math(self, body: str) -> str:
        # The converter leaves the text of \text{...} unescaped.
        return re.sub(
            r"(?<=<mtext>).*?(?=</mtext>)",
            lambda text: text[0].replace("<", "&lt;"),
            convert(body),
        )

    def block_math(self, body: str) -> str:
        formula = self.inline_math(body).replace('display="inline"', 'display="block"', 1)
        return f'<span class="scroll">{formula}</span>'

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(f"\\begin{{{name}}}{body}\\end{{{name}}}")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if not (notebook := re.fullmatch(r"((?:\d\d_|course/)[^/]+)\.(?:ipynb|py)(#.*)?", url)):
            return super().link(text, url, title)
        if unquote(notebook[1]) not in self.pages:
            return text
        return super().link(text, f"{notebook[1]}.html{notebook[2] or ''}", title)

    def image(self, text: str, url: str, title: str | None = None) -> str:
        lost = url.startswith("attachment:") and url.partition(":")[2] not in self.attachments
        return text if lost else super().image(text, url, title)

    def text(self, text: str) -> str:
        return super().text(unescape(text))  # `&lt;` stands for a character, as in JupyterLab


def markdown(source: str, pages: Collection[str] = (), attachments: Any = None) -> str:
    """A link to a notebook leads to its page if it is among `pages`, and is otherwise text."""
    renderer = _Renderer(escape=True, exclude_anchor_links=True, attachments=attachments or {})
    renderer.pages = pages
    html = MarkdownWithMath(renderer).render(source)
    html = html.replace("<h2>Try this", '<h2 id="try-this">Try this')  # the article prints none
    return html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace(
        "</table>", "</table></div>"
    )


class Page(HTMLExporter):
    """`jupyter nbconvert --to memfront`. A report adds its claims and pages, as `site`."""

    export_from_notebook = "memfront page"

    def __init__(self, **options: Any) -> None:
        ours = {"template_file": "page.html.j2", "extra_template_paths": [str(TEMPLATES)]}
        super().__init__(**ours, **options)

    def from_notebook_node(self, *given: Any, **options: Any) -> Any:
        """HTMLExporter's own spends most of its time on a search for JupyterLab's classes."""
        self.register_filter("highlight_code", Highlight2HTML(parent=self))
        return super(HTMLExporter, self).from_notebook_node(*given, **options)

    def _create_environment(self) -> jinja2.Environment:
        templates = super()._create_environment()
        templates.autoescape = templates.trim_blocks = True
        templates.filters.update(markdown=markdown, cells=lambda notebook: [*cells(notebook)])
        script, style = ((TEMPLATES / f"report.{k}").read_text("utf-8") for k in ("js", "css"))
        allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        style = f"{HtmlFormatter().get_style_defs('.highlight')}\n{style}"
        templates.globals.update(script=script, script_hash=allowed, style=style, site={})
        return templates


def shown(outputs: Iterable[nbformat.NotebookNode]) -> list[nbformat.NotebookNode]:
    """Without other libraries' widgets, such as download bars, which mean nothing once stored."""
    return [o for o in outputs if WIDGET not in o.get("data", {}) or "memfront" in o.metadata]


def _picture(data: dict[str, Any]) -> str:
    """An output's picture as an address that holds it. In an image, an SVG's scripts do not run."""
    for kind in ("image/png", "image/jpeg", "image/gif"):
        if kind in data:
            return f"data:{kind};base64,{data[kind]}"
    if "image/svg+xml" in data:
        content = base64.b64encode(data["image/svg+xml"].encode()).decode()
        return f"data:image/svg+xml;base64,{content}"
    return ""


def cells(notebook: nbformat.NotebookNode) -> Iterator[nbformat.NotebookNode]:
    """The cells of a page. Whatever follows a failing cell never ran, and is left out.

    An output's `facts` have an `anchor` if it is the first to bear its name.
    """
    anchors: set[str] = set()
    section = ""
    for cell in notebook.cells:
        if {"papermill-error-cell-tag", "injected-parameters"} & set(cell.metadata.get("tags", ())):
            continue
        outputs = []
        for output in shown(cell.get("outputs", ())):
            facts = dict(output.get("metadata", {}).get("memfront", {}))
            if (name := facts.get("name")) and name not in anchors:
                anchors.add(facts.setdefault("anchor", name))
            outputs.append({**output, "facts": facts, "picture": _picture(output.get("data", {}))})
        failed = cell.get("id", "") == notebook.metadata.get("memfront", {}).get("failing_cell")
        if cell.cell_type == "markdown":
            section = [section, *re.findall("^##? .*", cell.source, re.MULTILINE)][-1]
        folded = bool(REPORTS.search(cell.source)) and "by hand" not in section.lower()
        folded |= "parameters" in cell.metadata.get("tags", ())
        state = {"outputs": outputs, "failed": failed, "folded": folded}
        yield nbformat.from_dict({**cell, **state})
        if failed:
            return
