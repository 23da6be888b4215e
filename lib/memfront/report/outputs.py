"""Tables, figures and files: each is saved, then shown with a note of where it went."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from memfront.core import files, formatting, style, waiting
from memfront.core.errors import InputError
from memfront.report.running import IN_REPORT, current

# Enough digits for any count, too few for the last bits that differ between processors.
FLOAT_FORMAT = "%.10g"
SHOWN_ROWS = 120
WIDGET = "application/vnd.jupyter.widget-view+json"
TIMINGS_TEXT = "Timings depend on the machine: they are in the HTML report of your own run."
# pdfLaTeX has no glyph for these.
SYMBOLS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "η": r"\eta", "α": r"\alpha", "√": r"\surd"}
SYMBOLS |= {"⏎": r"\hookleftarrow", "<": "<", ">": ">", "|": "|"}


def show_output(data: dict[str, Any], **facts: Any) -> None:
    """Display one output. `facts` ride in its metadata, for the HTML report and for `gather`."""
    from IPython import get_ipython
    from IPython.display import display

    if get_ipython() is None:
        print(data["text/plain"])
    else:
        display(data, raw=True, metadata={"memfront": facts})


def live(widget: Any) -> dict[str, Any]:
    """The part of an output that a running JupyterLab shows in place of the rest."""
    return {WIDGET: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} cannot name a file: use letters, digits and underscores")
    return name


def _link(*written: Path) -> str:
    """To the files just written. A report's notebooks are committed, a folder below its root."""
    links = []
    for path in written:
        target = f"../{path.relative_to(current().layout.root).as_posix()}"
        if IN_REPORT not in os.environ:
            with suppress(ValueError):  # Windows has no path from one drive to another
                target = Path(os.path.relpath(path)).as_posix()
        links.append(f'<a href="{quote(target)}">{path.name}</a>')
    return f'<p class="memfront-file">{" ".join(links)}</p>'


def bundle(
    frame: pd.DataFrame, formats: formatting.Formats = None, rows: int = SHOWN_ROWS
) -> dict[str, str]:
    """A table as HTML for the reader, and as text for nbval to compare."""
    text = formatting.cells(frame.head(rows), formats)
    numeric = [dtype.kind in "iuf" for dtype in formatting.flat(frame.head(rows)).dtypes]
    sides = [f' style="text-align:{"right" if number else "left"}"' for number in numeric]

    def row(tag: str, values: Any) -> str:
        pairs = zip(sides, values, strict=True)
        return "<tr>" + "".join(f"<{tag}{side}>{escape(v)}</{tag}>" for side, v in pairs) + "</tr>"

    more = f"The first {rows} of {len(frame):,} rows." if len(frame) > rows else ""
    html = (
        '<table class="tex2jax_ignore mathjax_ignore">'  # or JupyterLab reads $ as a formula
        + (f"<caption>{more}</caption>" if more else "")
        + f"<thead>{row('th', map(formatting.heading, text.columns))}</thead>"
        + f"<tbody>{''.join(row('td', values) for values in text.to_numpy())}</tbody></table>"
    )
    lines = [" | ".join(values) for values in [text.columns, *text.to_numpy()]]
    return {"text/html": html, "text/plain": "\n".join([*lines, more]).rstrip()}


def latex(frame: pd.DataFrame, formats: formatting.Formats = None) -> str:
    """A table as it is displayed, for a document that loads the package booktabs."""
    text = formatting.cells(frame, formats).rename(columns=formatting.heading)
    sides = "".join("r" if dtype.kind in "iuf" else "l" for dtype in formatting.flat(frame).dtypes)
    written = text.to_latex(index=False, escape=True, column_format=sides)
    return written.translate({ord(symbol): f"${name}$" for symbol, name in SYMBOLS.items()})


def table(
    name: str,
    frame: pd.DataFrame | Mapping[str, Any],
    formats: formatting.Formats = None,
    show: pd.DataFrame | None = None,
) -> None:
    """Save `frame` as `data/results/<name>.csv`, and display it, or `show` in its place.

    A mapping becomes a table with the columns measure and value. `formats` is one format for all
    decimal numbers, such as ".1%", or a format for each named column. What is displayed is also
    written as `reports/latex/<name>.tex`.
    """
    running = current()
    if isinstance(frame, Mapping):
        values = [files.plain(value) for value in frame.values()]
        values = [float(FLOAT_FORMAT % x) if isinstance(x, float) else x for x in values]
        frame = pd.DataFrame({"measure": list(frame), "value": pd.Series(values, dtype=object)})
    saved, show = formatting.flat(frame), frame if show is None else show
    links = {"CSV": f"data/results/{_checked(name)}.csv", "LaTeX": f"reports/latex/{name}.tex"}
    csv, tex = (running.layout.root / link for link in links.values())
    files.write_csv(csv, saved, FLOAT_FORMAT)
    files.write_text(tex, latex(show, formats))
    running.tables[name] = show.index.equals(frame.index)
    shown = bundle(show, formats)
    shown["text/html"] += _link(csv)
    # So that an executed notebook is all that `gather` needs, wherever it is moved.
    run = {"parameters": files.plain(running.parameters), "rows": saved.to_csv(index=False)}
    kept = {} if waiting.attended() else {"run": run}
    show_output(shown, kind="table", name=name, links=links, **kept)


def timings(name: str, frame: pd.DataFrame, formats: formatting.Formats = None) -> None:
    """A table of clock readings, which goes to `reports/` alone and is never compared."""
    import ipywidgets

    file = f"{_checked(name)}.csv"
    files.write_csv(current().layout.timings / file, formatting.flat(frame), FLOAT_FORMAT)
    # nbval skips widgets and metadata: JupyterLab shows the first, and the report the second.
    html = bundle(frame, formats)["text/html"]
    shown = {"text/plain": TIMINGS_TEXT} | live(ipywidgets.HTML(html))
    links = {"CSV": f"reports/timings/{file}"}
    show_output(shown, kind="timings", name=name, links=links, html=html)


def attach(name: str, text: str) -> None:
    """Save `text` as `data/results/<name>`, and link it from the report."""
    files.write_text(path := current().layout.results / _checked(name), text)
    link = f"data/results/{name}"
    shown = {"text/html": _link(path), "text/plain": f"Wrote {link}"}
    show_output(shown, kind="file", name=name, links={"file": link})


def image_bundle(png: bytes, alt: str) -> dict[str, Any]:
    return {"image/png": base64.b64encode(png).decode(), "text/plain": f"Figure: {alt}"}


def figure(name: str, drawing: Axes | Figure | list[Axes], alt: str, key: bool = False) -> None:
    """Save the figure that holds `drawing` as `figures/<name>` in PNG, SVG and PDF, and display it.

    `alt` describes it to someone who cannot see it. `key` puts it on the report's front page.
    """
    running, kinds = current(), ("png", "svg", "pdf")
    links = {kind.upper(): f"figures/{_checked(name)}.{kind}" for kind in kinds}
    written = [running.layout.root / link for link in links.values()]
    png, *_ = contents = style.pictures(drawing, *kinds)
    for path, content in zip(written, contents, strict=True):
        files.write_bytes(path, content)
    if key:
        running.key_figure = {"name": name, "alt": alt}
    show_output(image_bundle(png, alt), kind="figure", name=name, alt=alt, links=links)
    show_output(
        {"text/html": _link(*written[:2]), "text/plain": f"Wrote {links['PNG']}"}, kind="link"
    )
