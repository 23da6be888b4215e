"""An executed notebook as HTML, through nbconvert, with nothing to fetch from a network."""

import re
from pathlib import Path
from typing import Any

import nbformat
from latex2mathml.converter import convert
from nbconvert import TemplateExporter
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

TEMPLATES = Path(__file__).with_name("templates")


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers draw themselves; nbconvert's MathJax needs a CDN."""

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
        return super().link(text, re.sub(r"^(\d\d_\w+)\.(ipynb|py)", r"\1.html", url), title)


def markdown(source: str) -> str:
    html = MarkdownWithMath(_Renderer(escape=True, exclude_anchor_links=True)).render(source)
    return html.replace("<table>", '<div class="scroll"><table>').replace(
        "</table>", "</table></div>"
    )


def code(source: str) -> str:
    return highlight(source, PythonLexer(), HtmlFormatter(cssclass="highlight"))


def code_style() -> str:
    return HtmlFormatter().get_style_defs(".highlight")


def body(notebook: nbformat.NotebookNode) -> str:
    """The cells of a page. Whatever follows a failing cell never ran, and is left out."""
    cells = []
    for cell in notebook.cells:
        if {"papermill-error-cell-tag", "injected-parameters"} & set(cell.metadata.get("tags", ())):
            continue
        cells.append(cell)
        if cell.id == notebook.metadata.memfront.get("failing_cell"):
            cell.metadata["failed"] = True
            break
    filters: dict[str, Any] = {"markdown": markdown, "code": code, "plain": strip_ansi}
    exporter = TemplateExporter(
        template_name="base",
        template_file="cells.html.j2",
        extra_template_paths=[str(TEMPLATES)],
        filters=filters,
    )
    return exporter.from_notebook_node(nbformat.from_dict({**notebook, "cells": cells}))[0]
