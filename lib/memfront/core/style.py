"""One look for every figure. Figures are made without pyplot, so none is shown by accident.

In a notebook, axes on a cell's last line are shown as their figure.
"""

import base64
import io
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter

from memfront.core import files
from memfront.core.errors import unknown

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, YELLOW, BLACK, GREY = "#cc79a7", "#56b4e9", "#f0e442", "#000000", "#8c8c8c"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, GREY)

# The paper's values, drawn as hollow markers over ours.
PUBLISHED: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markersize": 9,
    "markerfacecolor": "none",
    "markeredgecolor": BLACK,
    "markeredgewidth": 0.9,
}

_STAMPS = {"png": ["Software"], "svg": ["Date", "Creator"], "pdf": ["CreationDate", "Creator"]}


def figure(size: tuple[float, float] | None = None) -> Figure:
    mpl.rcParams.update(
        mpl.rc_params_from_file(
            Path(__file__).with_name("matplotlibrc"), use_default_template=False
        )
    )
    mpl.rcParams["axes.prop_cycle"] = cycler(color=PALETTE)
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        for kind in (Axes, Figure, _Panels):
            shell.display_formatter.mimebundle_formatter.for_type(kind, _displayed)
    return Figure(figsize=size)


class _Panels(list[Axes]):
    """The axes of one figure."""


def _whole(drawing: Axes | Figure | list[Axes]) -> Any:
    first: Any = drawing if isinstance(drawing, Axes | Figure) else next(iter(drawing))
    return first.get_figure(root=True)


def _displayed(drawing: Axes | Figure | list[Axes], **_: Any) -> dict[str, Any] | None:
    whole = _whole(drawing)
    if whole.canvas.manager:  # pyplot shows its own figures
        return None
    titles = [whole.get_suptitle(), *(ax.get_title("left") for ax in whole.axes)]
    text = f"Figure: {next(filter(None, titles), 'untitled')}"
    return {"image/png": base64.b64encode(pictures(whole, "png")[0]).decode(), "text/plain": text}


def axes(ax: Axes | None = None, size: tuple[float, float] | None = None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return ax if ax is not None else figure(size).add_subplot()


def panels(
    columns: int, rows: int = 1, size: tuple[float, float] | None = None, **shared: Any
) -> list[Axes]:
    """The axes of a new figure, row by row. `shared` goes to `subplots` (sharey=True, say)."""
    size = size or (min(4.2 * columns, 10.0), 3.6 * rows)
    return _Panels(figure(size).subplots(rows, columns, squeeze=False, **shared).flat)


def percent(axis: Axis) -> None:
    """Label fractions as percentages."""
    axis.set_major_formatter(PercentFormatter(1.0))


def pictures(drawing: Axes | Figure | list[Axes], *kinds: str) -> list[bytes]:
    """The whole figure of `drawing` as files of these kinds, with no date or version in them.

    The page is fitted to what was drawn, so that no label is ever cut off.
    """
    whole, found = _whole(drawing), []
    if engine := whole.get_layout_engine():
        engine.execute(whole)
    page = whole.get_tightbbox().padded(0.1)
    # One layout serves every kind. With any engine, even "none", savefig would draw twice.
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        whole.set_layout_engine(None)
        for kind in kinds:
            options = {"metadata": dict.fromkeys(_STAMPS[kind]), "bbox_inches": page}
            whole.savefig(content := io.BytesIO(), format=kind, **options)
            found.append(content.getvalue())
    return found


def save(drawing: Axes | Figure | list[Axes], path: files.PathLike) -> None:
    """Write the figure in the format that the name ends with."""
    if (kind := Path(path).suffix[1:].lower()) not in _STAMPS:
        raise unknown("picture format", kind, _STAMPS)
    files.write_bytes(path, pictures(drawing, kind)[0])
