"""Tables, figures and files: each is saved, then shown with a note of where it went."""

import base64
import os
import re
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
from memfront.report.running import current

# Enough digits for any count, too few for the last bits that differ between processors.
FLOAT_FORMAT = "%.10g"
SHOWN_ROWS = 120
WIDGET = "application/vnd.jupyter.widget-view+json"
TIMINGS_TEXT = "Timings depend on the machine: they are in the HTML report of your own run."


def show_output(data: dict[str, Any], place: Any = None, **facts: Any) -> None:
    """Display one output. `facts` ride in its metadata, for the HTML report.

    With a `place`, an IPython `DisplayHandle`, it replaces what was shown there.
    """
    from IPython import get_ipython
    from IPython.display import display

    if get_ipython() is None:
        print(data["text/plain"])
    else:
        (place.update if place else display)(data, raw=True, metadata={"memfront": facts})


def live(widget: Any) -> dict[str, Any]:
    """The part of an output that a running JupyterLab shows in place of the rest."""
    return {WIDGET: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} cannot name a file: use letters, digits and underscores")
    return name


def _link(*written: Path) -> str:
    """To the files just written; or, in outputs that are kept, to those that are kept with them."""
    links = []
    for path in written:
        target = f"../{path.relative_to(current().layout.root).as_posix()}"
        if waiting.attended():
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


def table(
    name: str,
    frame: pd.DataFrame,
    formats: formatting.Formats = None,
    show: pd.DataFrame | None = None,
) -> None:
    """Save `frame` as `data/results/<name>.csv`, and display it, or `show` in its place."""
    file = f"{_checked(name)}.csv"
    files.write_csv(current().layout.results / file, formatting.flat(frame), FLOAT_FORMAT)
    shown = bundle(frame if show is None else show, formats)
    shown["text/html"] += _link(current().layout.results / file)
    show_output(shown, kind="table", name=name, links={"CSV": f"data/results/{file}"})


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
    """Save a figure as PNG and SVG under `figures/`, and display it.

    `alt` describes it to someone who cannot see it. `key` puts it on the report's front page.
    """
    running, (png, svg) = current(), style.pictures(drawing, "png", "svg")
    written = [running.layout.figures / f"{_checked(name)}.{kind}" for kind in ("png", "svg")]
    for path, content in zip(written, (png, svg), strict=True):
        files.write_bytes(path, content)
    if key:
        running.key_figure = {"name": name, "alt": alt}
    links = {"PNG": f"figures/{name}.png", "SVG": f"figures/{name}.svg"}
    show_output(image_bundle(png, alt), kind="figure", name=name, alt=alt, links=links)
    show_output({"text/html": _link(*written), "text/plain": f"Wrote {links['PNG']}"}, kind="link")
