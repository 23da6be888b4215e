# %% [markdown]
# # An audit of the paper's statistics
#
# We do not have the paper's samples, but its accuracies come from ten or twenty problems, so they
# pin down the counts behind them. Do its statistics follow, and what can so few problems show?
#
# **The answer.** The arithmetic holds. Two statements about significance contradict each other,
# and the one significant gain does not survive a correction for the number of tests. Twenty
# problems detect only very large effects, and ten almost none.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import numpy as np
import pandas as pd

from memfront import report
from memfront.core import stats, style

run = report.start("43_guard_audit", profile, out)
stated = report.published("guard_figures").set_index("name").value
gains = report.published("guard_best_of_n").drop(columns="source").set_index("model")
listed = report.published("guard_differences").groupby("contrast").difference

# %% [markdown]
# ## Which table gives the paper's p-value?
#
# A **p-value** is the chance of so lopsided a result if two methods were equally good. McNemar's
# test looks only at the $g$ problems gained and the $l$ lost, and treats each as a coin's toss:
#
# $$p = 2 \sum_{i \le \min(g, l)} \binom{g + l}{i} 2^{-(g + l)}.$$
#
# The two accuracies of Llama 3.2 allow just these tables.


# %%
def possible_tables(problems, before, after):
    """Every paired table that two accuracies allow, with its exact p-value."""
    first, second = round(problems * before), round(problems * after)
    rows = []
    for both in range(min(first, second), max(0, first + second - int(problems)) - 1, -1):
        gained, lost = second - both, first - both
        never = int(problems) - both - gained - lost
        rows.append((gained, lost, both, never, stats.mcnemar(gained, lost)))
    return pd.DataFrame(rows, columns=["gained", "lost", "both", "never", "p"])


tables = possible_tables(*gains.loc["llama3.2:3b"])
report.table("guard_audit_tables", tables, {"p": ".4f"})
meant = tables.loc[(tables.p - stated.bon_p).abs().idxmin()]

# %% [markdown]
# The matching table has losses. An oracle cannot lose a problem that a sample in its pool got
# right, so we infer that the baseline was generated apart from the four candidates.
#
# ## How many gains are significant?
#
# The smallest p-value that each model's accuracies allow is that of a table with no losses. `p` is
# the paper's own for Llama 3.2, and that smallest one for the others. Four tests give luck four
# chances, so **Holm's correction** multiplies the least p by four, the next by three, and so on.

# %%
gains["smallest_p"] = [possible_tables(*row).p.min() for row in gains.to_numpy()]
gains["gain"] = gains.best_of_n - gains.single
gains["p"] = gains.smallest_p.mask(gains.index == "llama3.2:3b", meant.p)
gains["corrected_p"] = stats.holm(gains.p)
formats = {"single": ".0%", "best_of_n": ".0%", "gain": "+.0%"}
formats |= dict.fromkeys(["smallest_p", "p", "corrected_p"], ".4f")
report.table("guard_audit_gains", gains.reset_index(), formats)

# %% [markdown]
# ## Sign tests and medians
#
# The paper lists four of its five TriviaQA losses. Its stated range supplies the fifth. It lists
# the six negative wording pairs of seven; the seventh is zero or more, and its size does not move
# the median. The tally of Best-of-N cells is very significant, but pass@4 is bound to beat one
# sample.

# %%
trivia = [*-listed.get_group("trivia_guard"), -stated.trivia_smallest_loss]
wording = listed.get_group("puzzle_wording")
all_pairs = [*wording, *[0.01] * int(stated.wording_pairs - len(wording))]
series = {
    "TriviaQA, the four listed": trivia[:-1],
    "TriviaQA, all five": trivia,
    "wording, the six listed": wording,
    "wording, all seven (the last a gain)": all_pairs,
}
rows = [(name, len(own), np.median(own), stats.sign_test(own)) for name, own in series.items()]
tally = stats.mcnemar(stated.bon_cells_positive, stated.bon_cells_negative)
cells = stated.bon_cells_positive + stated.bon_cells_tied + stated.bon_cells_negative
rows.append(("Best-of-N cells", cells, np.nan, tally))
signs = pd.DataFrame(rows, columns=["series", "count", "median", "p"])
report.table("guard_audit_signs", signs, {"count": ".0f", "median": "+.1%", "p": ".3g"})

# %% [markdown]
# ## What can ten or twenty problems resolve?
#
# At least six problems must change, all the same way, before $p$ falls below 0.05. The curves give
# the exact chance of detecting a true gain, if sampling noise also flips one problem in twenty each
# way.

# %%
NOISE = 0.05


def power(problems, gain):
    return stats.power(problems, gain + NOISE, NOISE)


with style.applied():
    ax, true_gains = style.axes(), np.arange(0, 71, 2.5) / 100
    for size in (10, 20, 50, 200):
        ax.plot(
            100 * true_gains, [power(size, gain) for gain in true_gains], label=f"{size} problems"
        )
    ax.axhline(0.8, color=style.GREY, linestyle="--", linewidth=1)
    missed = max(gain for gain in true_gains if power(20, gain) < 0.5)
    ax.set_title(f"Twenty problems usually miss a gain of up to {int(100 * missed)} points")
    ax.set(xlabel="true gain (points)", ylabel="chance of p < 0.05", ylim=(0, 1.02))
    ax.legend(loc="lower right")
    style.percent(ax.yaxis)
report.figure(
    "guard_resolution",
    ax,
    alt="The power of McNemar's test against the true gain, for 10, 20, 50 and 200 problems.",
)

# %%
needed = pd.DataFrame({"gain": [0.05, 0.1, 0.2, 0.3, 0.45]})
for size in (10, 20):
    needed[f"found with {size}"] = [power(size, gain) for gain in needed.gain]
needed["problems for 80% power"] = [
    next(size for size in range(10, 10_001, 10) if power(size, gain) >= 0.8) for gain in needed.gain
]
report.table("guard_resolution", needed, dict.fromkeys(needed.columns[:3], ".0%"))

# %% [markdown]
# Before a study of your own, see what its size can detect.


# %%
def chance(problems, gain_in_points):
    found = power(problems, gain_in_points / 100)
    return f"{problems} problems detect a gain of {gain_in_points} points {found:.0%} of the time."


report.explore(chance, alt="The power of a study.", problems=(10, 190, 10), gain_in_points=(0, 40))

# %% [markdown]
# ## Claims

# %%
negative, corrected = stated.trivia_models_negative, gains.corrected_p["llama3.2:3b"]
report.claim(
    "guard_bon_p",
    meant.p,
    note=f"With {meant.gained:.0f} gained and {meant.lost:.0f} lost.",
    evidence="guard_audit_tables",
)
report.claim("guard_bon_median", gains.gain.median(), evidence="guard_audit_gains")
report.claim(
    "guard_bon_one_significant",
    (gains.smallest_p < stats.ALPHA).sum(),
    evidence="guard_audit_gains",
)
report.claim(
    "guard_significant_negative",
    not (tables.p < stats.ALPHA).all(),
    note="The paper's own Best-of-N gain for Llama 3.2 is significant under every table that its "
    "accuracies allow, and it is no loss.",
    evidence="guard_audit_tables",
)
report.claim("guard_bon_cells", cells, evidence="guard_audit_signs")
report.finding(
    "guard_bon_corrected",
    f"After Holm's correction for its four models, the paper's one significant gain has p = "
    f"{corrected:.2f}, and is {'still' if corrected < stats.ALPHA else 'no longer'} significant.",
    corrected,
    headline=True,
    note=f"Over all {cells:.0f} cells, Bonferroni's correction gives {meant.p * cells:.2f}.",
    evidence="guard_audit_gains",
    row=gains.index.get_loc("llama3.2:3b"),
)
report.claim(
    "guard_sign_p",
    stats.mcnemar(stated.trivia_models - negative, negative),
    evidence="guard_audit_signs",
)
report.claim(
    "guard_trivia_median",
    np.median(trivia),
    note="The fifth loss is inferred from the stated range.",
    evidence="guard_audit_signs",
)
report.claim("guard_wording_median", wording.median(), evidence="guard_audit_signs")
report.finding(
    "guard_wording_all_pairs",
    "The median effect of the question wording over all seven pairs, not just the negative six.",
    np.median(all_pairs),
    evidence="guard_audit_signs",
)
report.claim(
    "guard_four_significant",
    (-wording).between(stated.significant_loss_least, stated.significant_loss_most).sum(),
    inconclusive="Only one listed pair is in that range; the other cells may be unlisted ones.",
    evidence="guard_audit_signs",
)
report.finish()

# %% [markdown]
# ## Try this
#
# Which tables lie behind another model's gain? Try Phi-3.5, from 45% to 70% of twenty problems.
#
# ```python
# possible_tables(20, 0.45, 0.70)
# ```
