"""The slots of one program, drawn on the plane of (A, B)."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from memfront.core import style
from memfront.core.errors import InputError
from memfront.support.beliefs import Belief
from memfront.support.traces import Trace

MOST_PANELS = 24


def _draw(trace: Trace, step: int, ax: Axes, width: float) -> None:
    """`width` is the panel's, in points. A mark's area follows its probability."""
    p = trace.program.modulus
    largest = np.clip(0.8 * width / p, 2.5, 16) ** 2
    looks: tuple[tuple[Belief, float, str, dict[str, Any]], ...] = (
        (trace.targets[step], 1.0, "still possible", {"fc": "none", "ec": style.BLACK, "lw": 0.8}),
        (trace.belief(step), 0.45, "held in memory", {"fc": style.BLUE, "lw": 0}),
    )
    for belief, scale, name, look in looks:
        areas = largest * scale * belief.weights / belief.weights.max(initial=1e-300)
        ax.scatter(belief.pairs[0], belief.pairs[1], s=areas, label=name, **look)
    held = len(trace.belief(step))
    ax.set_title(f"{trace.labels[step]}\nholds {held} of {len(trace.targets[step])}", fontsize=10)
    ax.set(xlim=(-0.8, p - 0.2), ylim=(-0.8, p - 0.2), aspect="equal", xlabel="A", ylabel="B")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def slots_at(trace: Trace, step: int, ax: Axes | None = None) -> Axes:
    """The memory and the target after `step` steps."""
    ax = style.axes(ax, size=(5.8, 4.2))
    _draw(trace, min(step, len(trace.program.steps)), ax, 220)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def slots_by_step(trace: Trace, title: str = "The slots, step by step") -> Axes:
    """A panel for the start and one for each step."""
    count = len(trace.held)
    if count > MOST_PANELS + 1:
        raise InputError(f"at most {MOST_PANELS} steps fit one picture; use slots_at for one step")
    columns = min(count, 3 if count <= 6 else 4 if count <= 16 else 5)
    rows = -(-count // columns)
    panels = style.panels(columns, rows, size=(max(5.0, 2.5 * columns), 3.05 * rows + 0.7))
    for step, ax in enumerate(panels):
        if step < count:
            _draw(trace, step, ax, 125)
        else:
            ax.set_axis_off()
    figure = panels[0].figure
    figure.suptitle(title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return panels[0]
