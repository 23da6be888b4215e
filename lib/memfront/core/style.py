"""One look for every figure, whatever the user's own settings, and without changing them.

A function that draws runs under `applied`. Its figure belongs to pyplot like any other, so a
notebook or `plt.show()` shows it.
"""

import functools
import io
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter

from memfront.core import cache, files
from memfront.core.errors import unknown

P = ParamSpec("P")
R = TypeVar("R")

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, YELLOW, BLACK, GREY = "#cc79a7", "#56b4e9", "#f0e442", "#000000", "#8c8c8c"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, GREY)

# The paper's values, drawn as hollow markers over ours.
HOLLOW: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markerfacecolor": "none",
    "markeredgecolor": BLACK,
    "markeredgewidth": 0.9,
}

TRUE_TYPE: Any = {"pdf.fonttype": 42}  # publishers refuse the default, Type 3
_STAMPS = {"png": ["Software"], "svg": ["Date", "Creator"], "pdf": ["CreationDate", "Creator"]}


class applied:
    """Our settings over matplotlib's defaults, for one block or, as a decorator, one function.

    A function that is given axes of the caller's own figure keeps the caller's settings.
    """

    def __enter__(self) -> None:
        # A back end makes settings of its own as it starts, which must outlast the block.
        plt.switch_backend(plt.get_backend())
        ours: Any = {"axes.prop_cycle": cycler(color=PALETTE)}
        self._block = plt.style.context(["default", Path(__file__).with_name("matplotlibrc"), ours])
        self._block.__enter__()

    def __exit__(self, *failure: Any) -> None:
        self._block.__exit__(*failure)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def drawing(*arguments: P.args, **options: P.kwargs) -> R:
            given = [x for x in (*arguments, *options.values()) if isinstance(x, Axes)]
            with applied() if all(map(is_ours, given)) else nullcontext():
                return function(*arguments, **options)

        return drawing


def is_ours(ax: Axes) -> bool:
    return isinstance(ax.get_figure(root=True), _Styled)


class _Styled(Figure):
    """Ticks and their labels are made as a figure is drawn, which may be much later."""

    def draw(self, renderer: RendererBase) -> None:
        with applied():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with plt.rc_context(TRUE_TYPE):
            super().savefig(*arguments, **options)

    def tight_layout(self, **_: Any) -> None:
        """Constrained layout has done this, and has also made room for legends and colour bars."""


@applied()
def figure(size: tuple[float, float] | None = None) -> Figure:
    return plt.figure(figsize=size, FigureClass=_Styled, layout="constrained")


@applied()
def axes(ax: Axes | None = None, size: tuple[float, float] | None = None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return ax if ax is not None else figure(size).add_subplot()


@applied()
def panels(
    columns: int, rows: int = 1, size: tuple[float, float] | None = None, **shared: Any
) -> list[Axes]:
    """The axes of a new figure, row by row. `shared` goes to `subplots` (sharey=True, say)."""
    size = size or (min(4.2 * columns, 10.0), 3.6 * rows)
    return list(figure(size).subplots(rows, columns, squeeze=False, **shared).flat)


def published() -> dict[str, Any]:
    """How to draw the paper's values: hollow, and large enough to ring a marker of ours."""
    return HOLLOW | {"markersize": 1.8 * plt.rcParams["lines.markersize"]}


def percent(axis: Axis) -> None:
    """Label fractions as percentages."""
    axis.set_major_formatter(PercentFormatter(1.0))


@applied()
def pictures(drawing: Axes | Figure | list[Axes], *kinds: str) -> list[bytes]:
    """The whole figure of `drawing` as files of these kinds, with no date or version in them.

    The page is fitted to what was drawn, so that no label is ever cut off. The figure leaves
    pyplot, or a notebook would show it a second time.
    """
    first: Any = drawing if isinstance(drawing, Axes | Figure) else next(iter(drawing))
    whole = first.get_figure(root=True)
    plt.close(whole)
    if engine := whole.get_layout_engine():
        engine.execute(whole)
    page = whole.get_tightbbox().padded(0.1)
    whole.set_layout_engine(None)  # one layout serves every kind; savefig would draw twice

    @functools.cache
    def rendered(kind: str) -> bytes:
        content = io.BytesIO()
        with plt.rc_context(TRUE_TYPE | {"svg.hashsalt": "memfront"}):  # or its ids are random
            whole.savefig(
                content, format=kind, metadata=dict.fromkeys(_STAMPS[kind]), bbox_inches=page
            )
        return content.getvalue()

    if len(kinds) < 2:
        return list(map(rendered, kinds))
    # An SVG is quick to make and holds all that was drawn, so the others are cached under it.
    settings = kinds, whole.dpi, repr(plt.rcParams), matplotlib.__version__
    entry = cache.entry(pictures, rendered("svg"), settings)
    if (found := cache.fetch(entry)) is cache.MISSING:
        found = list(map(rendered, kinds))
        cache.store(entry, found)
    return found


def save(drawing: Axes | Figure | list[Axes], path: files.PathLike) -> None:
    """Write the figure in the format that the name ends with."""
    if (kind := Path(path).suffix[1:].lower()) not in _STAMPS:
        raise unknown("picture format", kind, _STAMPS)
    files.write_bytes(path, pictures(drawing, kind)[0])
