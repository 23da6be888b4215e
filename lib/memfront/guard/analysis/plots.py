"""Figures of the tables that `summarise` gives."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes

from memfront.core import stats, style
from memfront.core.plots import dots, legend
from memfront.guard.analysis.tables import in_order
from memfront.guard.strategies import STRATEGIES

__all__ = ["accuracy", "differences", "pareto", "selectors"]

FAMILY_COLOURS = {"M0": style.BLACK, "M1": style.SKY, "M2": style.ORANGE, "M3": style.BLUE}
FAMILY_COLOURS |= {"M4": style.GREEN, "B0": style.PURPLE, "B1": style.RED}
LONGEST = 28  # characters of a name
SUFFIX_MARKERS = {"W": "s", "G": "^", "Q": "D"}
SELECTOR_LOOKS = {
    "first": ("first sample", style.BLACK),
    "majority": ("majority vote", style.ORANGE),
    "solver": ("real solver", style.BLUE),
    "verifier": ("your verifier", style.GREEN),
    "oracle": ("oracle (reads the key)", style.RED),
    "oracle on guesses": ("oracle on blind guesses", style.GREY),
}


def short(model: str, among: Iterable[str] = ()) -> str:
    """A model's name without its publisher, unless that alone tells it from another."""
    name = str(model).rstrip("/").rpartition("/")[2].removesuffix("-Instruct")
    return model if any(short(other) == name for other in set(among) - {model}) else name


def plain(model: str) -> str:
    """A short name, safe from being read as a formula."""
    return _escaped(short(model))


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")


@style.applied()
def stand_ins(names: Iterable[str], kind: str) -> dict[str, str]:
    """Labels such as "model 2" for the names that are too long, or that a plot cannot write.

    Our font lacks many scripts, and one that runs from right to left would reorder its label.
    """
    names = list(dict.fromkeys(names))
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    shown = {name: short(name, names) if kind == "model" else name for name in names}
    return {
        name: f"{kind} {number}"
        for number, (name, text) in enumerate(shown.items(), 1)
        if len(text) > LONGEST
        or text[:1] == "_"
        or not all(map(font.get_char_index, map(ord, text)))
        or any(unicodedata.bidirectional(letter) in ("R", "AL", "RLO") for letter in text)
    }


def _panels(table: pd.DataFrame, title: str, height: float) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """One panel for each model and task."""
    cells = list(table.groupby(["model", "task"], sort=False))
    columns = min(len(cells), 2 if len(cells) == 4 else 3)
    rows = -(-len(cells) // columns)
    axes = style.panels(columns, rows, (max(7.0, 3.3 * columns), height * rows + 0.5))
    axes[0].figure.suptitle(title)
    for ax in axes[len(cells) :]:
        ax.set_visible(False)
    for ax, ((model, task), cell) in zip(axes, cells, strict=False):
        yield ax, cell
        about = f"{task}\n{short(model, table.model)}, n = {cell.problems.max()}"
        ax.set_title(_escaped(about), size=10)  # only now, since seaborn clears a title


def _colour(strategy: str, strategies: Sequence[str]) -> str:
    """A built-in family has its own. Users' strategies take the palette in turn."""
    if strategy in STRATEGIES:
        return FAMILY_COLOURS[strategy[:2]]
    own = [name for name in in_order(strategies) if name not in STRATEGIES]
    return style.PALETTE[own.index(strategy) % len(style.PALETTE)]


def _distinct(cell: pd.DataFrame) -> pd.DataFrame:
    return cell[cell.same_as == ""]


@style.applied()
def accuracy(table: pd.DataFrame, title: str = "Accuracy of each strategy") -> Axes:
    """Strategies with one prompt share a line. Dashes mark blind guessing."""
    height = 1.3 + 0.24 * _distinct(table).groupby(["model", "task"]).size().max()
    for ax, cell in _panels(table, title, height):
        looks = {}
        for name in _distinct(cell).strategy:
            twins = list(cell.strategy[cell.same_as == name])
            twins = twins if len(twins) < 3 else [f"{len(twins)} more"]
            looks[name] = (" = ".join([name, *twins]), _colour(name, table.strategy))
        dots(_distinct(cell), "accuracy", "strategy", looks=looks, ax=ax)
        if cell.chance.any():
            ax.axvline(cell.chance.mean(), color=style.GREY, linestyle="--", linewidth=1)
        ax.set(xlim=(-0.03, 1.03), xlabel="accuracy (95% interval)")
        style.percent(ax.xaxis)
    return ax


@style.applied()
def pareto(table: pd.DataFrame, title: str = "Accuracy against tokens spent") -> Axes:
    """The line joins the strategies that nothing cheaper matches."""
    import seaborn as sns

    names = in_order(_distinct(table).strategy)
    colours = {_escaped(name): _colour(name, table.strategy) for name in names}
    shapes = {_escaped(name): SUFFIX_MARKERS.get(name[2:], "o") for name in names}
    for ax, cell in _panels(table, title, 3.6):
        points = _distinct(cell).sort_values("tokens")
        best, kinds = points[points.pareto], points.strategy.map(_escaped).rename(None)
        ax.step(best.tokens, best.accuracy, where="post", color=style.GREY, linewidth=1.2)
        ax.vlines(points.tokens, points.low, points.high, kinds.map(colours), alpha=0.35)
        looks = {"palette": colours, "markers": shapes, "hue_order": colours, "style_order": shapes}
        sns.scatterplot(
            points, x="tokens", y="accuracy", hue=kinds, style=kinds, s=60, ax=ax, **looks
        )
        ax.legend([]).remove()
        ax.set(xlabel="tokens read and written", ylabel="accuracy", ylim=(-0.04, 1.04))
        style.percent(ax.yaxis)
    legend(ax, 4)
    return ax


@style.applied()
def differences(table: pd.DataFrame, title: str = "What each strategy changes") -> Axes:
    """Paired differences, one a line."""
    table = table if table.same_prompts.all() else table[~table.same_prompts]
    label = table.strategy + " − " + table.baseline
    for names in (table.model.map(lambda model: short(model, table.model)), table.task):
        if names.nunique() > 1:
            label = names + ", " + label
    ax = dots(table.assign(label=label), "difference", "label", reference=0)
    ax.set_xlabel("change in accuracy (points, 95% interval)")
    ax.xaxis.set_major_formatter(lambda share, _: stats.rounded(100 * share, "+.0f"))
    ax.figure.suptitle(title)
    return ax


@style.applied()
def selectors(table: pd.DataFrame, title: str = "Accuracy of each way to pick a sample") -> Axes:
    """The selectors of each cell's first strategy."""
    for ax, cell in _panels(table, title, 3.0):
        shown = cell[cell.selector.isin(SELECTOR_LOOKS) & (cell.strategy == cell.strategy.iloc[0])]
        dots(shown, "accuracy", "selector", looks=SELECTOR_LOOKS, ax=ax)
        for y, share in enumerate(shown.accuracy):
            ax.annotate(f"{share:.0%}", (share, y - 0.17), ha="center", size=9)
        ax.tick_params(labelleft=ax is ax.figure.axes[0] or table.task.nunique() > 1)
        ax.set(xlim=(-0.05, 1.1), ylim=(len(shown) - 0.5, -0.7))
        ax.set_xlabel(f"accuracy, {shown.n.iloc[0]} samples of {_escaped(shown.strategy.iloc[0])}")
        style.percent(ax.xaxis)
    return ax
