"""Tables, figures and files: each is saved, then shown with a note of where it went."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from memfront.core import files, style, waiting
from memfront.core.errors import InputError
from memfront.report import formatting
from memfront.report.running import current

# Enough digits for any count, too few for the last bits that differ between processors.
FLOAT_FORMAT = "%.10g"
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


def _link(file: str) -> str:
    """To the file just written; or, in outputs that are kept, to the one that is kept with them."""
    target = f"../data/results/{file}"
    if waiting.attended():
        with suppress(ValueError):  # Windows has no path from one drive to another
            target = Path(os.path.relpath(current().layout.results / file)).as_posix()
    return f'<p class="memfront-file"><a href="{quote(target)}">{file}</a></p>'


def table(
    name: str,
    frame: pd.DataFrame,
    formats: formatting.Formats = None,
    show: pd.DataFrame | None = None,
) -> None:
    """Save `frame` as `data/results/<name>.csv`, and display it, or `show` in its place."""
    file = f"{_checked(name)}.csv"
    files.write_csv(current().layout.results / file, formatting.flat(frame), FLOAT_FORMAT)
    shown = formatting.bundle(frame if show is None else show, formats)
    shown["text/html"] += _link(file)
    show_output(shown, kind="table", name=name, links={"CSV": f"data/results/{file}"})


def timings(name: str, frame: pd.DataFrame, formats: formatting.Formats = None) -> None:
    """A table of clock readings, which goes to `reports/` alone and is never compared."""
    import ipywidgets

    file = f"{_checked(name)}.csv"
    files.write_csv(current().layout.timings / file, formatting.flat(frame), FLOAT_FORMAT)
    # nbval skips widgets and metadata: JupyterLab shows the first, and the report the second.
    html = formatting.bundle(frame, formats)["text/html"]
    shown = {"text/plain": TIMINGS_TEXT} | live(ipywidgets.HTML(html))
    links = {"CSV": f"reports/timings/{file}"}
    show_output(shown, kind="timings", name=name, links=links, html=html)


def attach(name: str, text: str) -> None:
    """Save `text` as `data/results/<name>`, and link it from the report."""
    files.write_text(current().layout.results / _checked(name), text)
    link = f"data/results/{name}"
    shown = {"text/html": _link(name), "text/plain": f"Wrote {link}"}
    show_output(shown, kind="file", name=name, links={"file": link})


def image_bundle(png: bytes, alt: str) -> dict[str, Any]:
    return {"image/png": base64.b64encode(png).decode(), "text/plain": f"Figure: {alt}"}


def figure(name: str, drawing: Axes | Figure | list[Axes], alt: str, key: bool = False) -> None:
    """Save a figure as PNG and SVG under `figures/`, and display it.

    `alt` describes it to someone who cannot see it. `key` puts it on the report's front page.
    """
    running, (png, svg) = current(), style.pictures(drawing, "png", "svg")
    files.write_bytes(running.layout.figures / f"{_checked(name)}.png", png)
    files.write_bytes(running.layout.figures / f"{name}.svg", svg)
    if key:
        running.key_figure = {"name": name, "alt": alt}
    links = {"PNG": f"figures/{name}.png", "SVG": f"figures/{name}.svg"}
    show_output(image_bundle(png, alt), kind="figure", name=name, alt=alt, links=links)
