"""The slots of one program, drawn on the plane of (A, B)."""

from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from memfront.core import style
from memfront.core.errors import InputError
from memfront.support.beliefs import Belief, Line
from memfront.support.traces import Trace

MOST_PANELS = 24
MOST_MARKS = 5000  # in a panel, beyond which they merge into a blot


def _draw(label: str, state: tuple[Belief | Line, Belief], ax: Axes, width: float) -> None:
    """`width` is the panel's, in points. A mark's area follows its probability."""
    held, target = state[0].whole(), state[1]
    p = target.modulus
    largest = np.clip(0.8 * width / p, 2.5, 16) ** 2
    looks: tuple[tuple[Belief, float, str, dict[str, Any]], ...] = (
        (target, 1.0, "still possible", {"fc": "none", "ec": style.BLACK, "lw": 0.8}),
        (held, 0.45, "held in memory", {"fc": style.BLUE, "lw": 0}),
    )
    for belief, scale, name, look in looks:
        areas = largest * scale * belief.weights / belief.weights.max(initial=1e-300)
        ax.scatter(belief.pairs[0], belief.pairs[1], s=areas, label=name, **look)
    ax.set_title(f"{label}\nholds {len(held)} of {len(target)}", fontsize="medium")
    ax.set(xlim=(-0.8, p - 0.2), ylim=(-0.8, p - 0.2), aspect="equal", xlabel="A", ylabel="B")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


@style.applied()
def slots_at(trace: Trace, step: int, ax: Axes | None = None, title: str | None = None) -> Axes:
    """The memory and the exact belief of a `trace`, after `step` steps. See `by_length`."""
    ax = style.axes(ax, size=(5.8, 4.2))
    step = range(len(trace.rows))[min(step, len(trace.program.steps))]
    _draw(trace.labels[step], next(islice(trace.states(), step, None)), ax, 220)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    if title is not None:
        ax.set_title(title)
    return ax


@style.applied()
def slots_by_step(trace: Trace, title: str = "The slots, step by step") -> Axes:
    """A panel for the start and one for each step."""
    count = len(trace.rows)
    if count > MOST_PANELS + 1:
        raise InputError(f"at most {MOST_PANELS} steps fit one picture; use slots_at for one step")
    columns = min(count, 3 if count <= 6 else 4 if count <= 16 else 5)
    rows = -(-count // columns)
    panels = style.panels(columns, rows, size=(max(5.0, 2.5 * columns), 3.05 * rows + 0.7))
    for label, state, ax in zip(trace.labels, trace.states(), panels, strict=False):
        _draw(label, state, ax, 125)
    for ax in panels[count:]:
        ax.set_axis_off()
    figure = panels[0].figure
    figure.suptitle(title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return panels[0]


@style.applied()
def overview(trace: Trace) -> Axes:
    """The slots of a short program, or the sizes and the error of a long or crowded one."""
    rows = trace.table()
    if len(rows) <= MOST_PANELS + 1 and rows.possible.max() <= MOST_MARKS:
        return slots_by_step(trace)
    sizes, error = style.panels(2)
    sizes.plot(rows.step, rows.possible, color=style.BLACK, label="still possible")
    sizes.plot(rows.step, rows.slots, "--", color=style.BLUE, label="slots in use")
    sizes.set(title="Pairs", xlabel="step", ylabel="pairs", yscale="symlog", ylim=(0, None))
    sizes.legend()
    error.plot(rows.step, rows.total_variation, color=style.BLUE)
    error.set(title="Distance from the exact belief", xlabel="step", ylabel="total variation")
    return sizes
