import base64

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from memfront import support
from memfront.core import plots, style

TABLE = pd.DataFrame(
    {"task": ["b", "b", "$a^$"], "way": ["x", "y", "x"], "gain": [0.1, 0.3, 0.5]}
).assign(gain_low=lambda t: t.gain - 0.1, gain_high=lambda t: t.gain + 0.2)


def colours(dots):
    return [to_hex(colour) for colour in dots.get_facecolors()]


def test_each_estimate_is_a_dot_on_its_interval_beside_the_papers_values():
    looks = {"y": ("the other way", style.RED)}
    ax = plots.dots(TABLE, "gain", "task", "way", looks=looks, published={"b": [0.2, 0.4]})
    plots.legend(ax)
    ranges, dots = ax.collections
    assert dots.get_offsets().round(6).tolist() == [[0.1, -0.2], [0.3, 0.2], [0.5, 0.8]]
    ends = sorted(tuple(segment[:, 0].round(9)) for segment in ranges.get_segments())
    assert ends == [(0, 0.3), (0.2, 0.5), (0.4, 0.7)]
    assert colours(dots) == [style.BLUE, style.RED, style.BLUE]
    assert list(ax.lines[-1].get_xydata().ravel()) == [0.2, 0, 0.4, 0]
    named = [text.get_text() for text in ax.figure.legends[0].get_texts()]
    assert named == ["x", "the other way", "the paper"]
    assert style.pictures(ax, "png")[0].startswith(b"\x89PNG")


def test_without_series_the_looks_belong_to_the_rows():
    table = TABLE[:2].rename(columns={"gain_low": "low", "gain_high": "high"})
    ax = plots.dots(table, "gain", "way", looks={"y": ("why", style.RED)})
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "why"]
    assert colours(ax.collections[-1]) == [style.BLUE, style.RED]


def test_an_estimate_without_an_interval_is_still_a_dot():
    ax = plots.dots(TABLE.assign(gain_low=np.nan, gain_high=np.nan), "gain", "task", "way")
    assert list(ax.collections[-1].get_offsets()[:, 0]) == [0.1, 0.3, 0.5]


def test_a_curve_runs_in_the_order_of_x_over_its_band():
    ax = plots.curves(TABLE.assign(size=[9, 5, 1]), "size", "gain", "way")
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.5], [9, 0.1]]
    assert set(ax.patches[0].get_xy()[:, 1].round(9)) == {0.4, 0, 0.3, 0.7}


DRAW = f"""
import matplotlib.pyplot as plt, pandas as pd
from memfront.core import plots, style
def draw():
    return plots.dots(pd.DataFrame({TABLE.to_dict("list")}), "gain", "task", "way")
"""


def test_a_users_settings_neither_change_nor_reach_our_figures(kernel):
    kernel(DRAW + "before = dict(plt.rcParams)")
    kernel("import base64\npng = style.pictures(draw(), 'png')[0]")
    clean = base64.b64encode(style.pictures(plots.dots(TABLE, "gain", "task", "way"), "png")[0])
    kernel(f"assert base64.b64encode(png) == {clean!r}")
    kernel("changed = {k for k in before if before[k] != plt.rcParams[k]}")
    kernel("assert before['text.usetex'] and changed <= {'backend', 'interactive'}, changed")


def test_pyplot_and_seaborn_work_after_our_plots(kernel):
    kernel(DRAW)
    for shown in ["draw()", "draw(); plt.tight_layout(); plt.show()"]:
        (picture,) = kernel(shown)
        assert "image/png" in picture
    assert kernel("style.pictures(draw(), 'png');") == []
    kernel("plt.rcParams['text.usetex'] = False")  # this machine may have no LaTeX
    assert len(kernel("plt.imshow([[1, 2]]); plt.colorbar(); plt.tight_layout()")) == 1
    assert len(kernel("import seaborn\nseaborn.histplot([1, 2, 2]);")) == 1


def test_on_a_callers_axes_the_fonts_the_sizes_and_the_title_are_theirs():
    rows = support.at_full_budget(support.sweep(examples=4))
    with plt.rc_context({"font.size": 8, "lines.markersize": 2, "font.family": "serif"}):
        figure, ax = plt.subplots()
        support.plots.by_length(rows, "query_mass", title="", ax=ax)
        texts = [ax.xaxis.label, *ax.get_xticklabels(), *ax.get_legend().get_texts()]
        assert {(text.get_size(), *text.get_family()) for text in texts} == {(8, "serif")}
        assert {line.get_markersize() for line in ax.lines} == {2}
        assert not any(ax.get_title(side) for side in ("left", "center", "right"))
    plt.close(figure)


def test_a_title_replaces_ours_and_a_pdf_has_truetype_fonts(tmp_path):
    ax = support.plots.by_length(support.at_full_budget(support.sweep(examples=4)), "query_mass")
    ax.set_title("Mine")
    assert [ax.get_title(side) for side in ("left", "center")] == ["", "Mine"]
    ax.figure.savefig(tmp_path / "mine.pdf")
    for content in [(tmp_path / "mine.pdf").read_bytes(), *style.pictures(ax, "pdf")]:
        assert b"/FontFile2" in content and b"/Type3" not in content


@pytest.mark.parametrize("figure", [style.figure, lambda size: plt.figure(figsize=size)])
def test_a_cached_picture_is_served_only_for_the_same_figure(empty_cache, figure):
    def drawn(*kinds, title="Gains", width=2, gain=0.1):
        ax = figure((width, 2)).add_subplot()
        ax.plot([0, gain, 1])
        ax.set_title(title)
        return style.pictures(ax, *kinds)

    seen = set()
    for change in [{}, {}, {"title": "Losses"}, {"width": 3}, {"gain": 0.11}]:
        png, _ = drawn("png", "svg", **change)
        assert [png] == drawn("png", **change)  # one kind alone is never cached
        seen.add(png)
    assert len(seen) == sum(path.is_file() for path in empty_cache.rglob("*")) == 4
