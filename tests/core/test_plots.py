import pandas as pd

from memfront.core import plots, style

TABLE = pd.DataFrame(
    {"task": ["b", "b", "$a^$"], "way": ["x", "y", "x"], "gain": [0.1, 0.3, 0.5]}
).assign(gain_low=lambda t: t.gain - 0.1, gain_high=lambda t: t.gain + 0.2)


def test_each_estimate_is_a_dot_on_its_interval_beside_the_papers_values():
    looks = {"y": ("the other way", style.RED)}
    ax = plots.dots(TABLE, "gain", "task", "way", looks=looks, published={"b": [0.2, 0.4]})
    plots.legend(ax)
    x, y, paper = ax.lines
    assert list(x.get_xdata()) == [0.1, 0.5] and list(x.get_ydata().round()) == [0, 1]
    assert list(ax.collections[1].get_segments()[0][:, 0].round(9)) == [0.2, 0.5]
    assert y.get_color() == style.RED and paper.get_markerfacecolor() == "none"
    assert list(paper.get_xydata().ravel()) == [0.2, 0, 0.4, 0]
    named = [text.get_text() for text in ax.figure.legends[0].get_texts()]
    assert named == ["x", "the other way", "the paper"]
    assert style.pictures(ax, "png")[0].startswith(b"\x89PNG")


def test_without_series_the_looks_belong_to_the_rows():
    table = TABLE[:2].rename(columns={"gain_low": "low", "gain_high": "high"})
    ax = plots.dots(table, "gain", "way", looks={"y": ("why", style.RED)})
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "why"]
    assert [line.get_color() for line in ax.lines] == [style.BLUE, style.RED]
