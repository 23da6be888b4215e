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
from memfront.guard.analysis import audit, paired, plots

run = report.start("43_guard_audit", profile, out)
stated = report.published("guard_figures").set_index("name").value
gains = report.published("guard_best_of_n").drop(columns="source").set_index("model")
listed = report.published("guard_differences").groupby("contrast").difference

# %% [markdown]
# ## Which table gives the paper's p-value?
#
# McNemar's test looks only at the $g$ problems gained and the $l$ lost:
#
# $$p = 2 \sum_{i \le \min(g, l)} \binom{g + l}{i} 2^{-(g + l)}.$$
#
# The two accuracies of Llama 3.2 allow just these tables.

# %%
tables = audit.possible_tables(*gains.loc["llama3.2:3b"])
report.table("guard_audit_tables", tables, {"p": ".4f"})
meant = tables.loc[(tables.p - stated.bon_p).abs().idxmin()]
report.claim(
    "guard_bon_p", meant.p, note=f"With {meant.gained:.0f} gained and {meant.lost:.0f} lost."
)

# %% [markdown]
# The matching table has losses. An oracle cannot lose a problem that a sample in its pool got
# right, so we infer that the baseline was generated apart from the four candidates.
#
# ## How many gains are significant?
#
# The smallest p-value that each model's accuracies allow is that of a table with no losses.

# %%
gains["smallest_p"] = [audit.possible_tables(*row).p.min() for row in gains.to_numpy()]
gains["gain"] = gains.best_of_n - gains.single
formats = {"single": ".0%", "best_of_n": ".0%", "gain": "+.0%", "smallest_p": ".4f"}
report.table("guard_audit_gains", gains.reset_index(), formats)
report.claim("guard_bon_median", gains.gain.median())
report.claim("guard_bon_one_significant", (gains.smallest_p < paired.ALPHA).sum())
report.claim(
    "guard_significant_negative",
    not (tables.p < paired.ALPHA).all(),
    note="The paper's own Best-of-N gain for Llama 3.2 is significant under every table that its "
    "accuracies allow, and it is no loss.",
)

# %%
cells = stated.bon_cells_positive + stated.bon_cells_tied + stated.bon_cells_negative
report.claim("guard_bon_cells", cells)
others = gains.smallest_p.drop("llama3.2:3b")
report.finding(
    "guard_bon_corrected",
    "The p-value of the paper's one significant gain, after Holm's correction for its four models.",
    paired.holm([meant.p, *others])[0],
    headline=True,
    note=f"Over all {cells:.0f} cells, Bonferroni's correction gives {meant.p * cells:.2f}.",
)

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
rows = [(name, np.median(values), paired.sign_test(values)) for name, values in series.items()]
tally = paired.mcnemar(stated.bon_cells_positive, stated.bon_cells_negative)
signs = pd.DataFrame([*rows, ("Best-of-N cells", np.nan, tally)], columns=["series", "median", "p"])
report.table("guard_audit_signs", signs, {"median": "+.1%", "p": ".3g"})

# %%
negative = stated.trivia_models_negative
report.claim("guard_sign_p", paired.mcnemar(stated.trivia_models - negative, negative))
report.claim(
    "guard_trivia_median",
    np.median(trivia),
    note="The fifth loss is inferred from the stated range.",
)
report.claim("guard_wording_median", wording.median())
report.finding(
    "guard_wording_all_pairs",
    "The median effect of the question wording over all seven pairs, not just the negative six.",
    np.median(all_pairs),
)
report.claim(
    "guard_four_significant",
    (-wording).between(stated.significant_loss_least, stated.significant_loss_most).sum(),
    inconclusive="Only one listed pair is in that range; the other cells may be unlisted ones.",
)

# %% [markdown]
# ## What can ten or twenty problems resolve?
#
# At least six problems must change, all the same way, before $p$ falls below 0.05. The curves give
# the exact chance of detecting a true gain, if sampling noise also flips one problem in twenty each
# way.

# %%
curves = audit.resolution([10, 20, 50, 200], np.arange(0, 71, 2.5) / 100)
report.figure(
    "guard_resolution",
    plots.resolution(curves, "Twenty problems miss most gains under 30 points"),
    alt="The power of McNemar's test against the true gain, for 10, 20, 50 and 200 problems.",
)

# %%
needed = pd.DataFrame({"gain": [0.05, 0.1, 0.2, 0.3, 0.45]})
for size in (10, 20):
    needed[f"found with {size}"] = list(audit.resolution([size], needed.gain).power)
needed["problems for 80% power"] = needed.gain.map(audit.problems_needed)
report.table("guard_resolution", needed, dict.fromkeys(needed.columns[:3], ".0%"))

# %% [markdown]
# ## Claims, and something to try
#
# Before a study of your own, see what its size can detect.


# %%
def chance(problems, gain_in_points):
    power = audit.resolution([problems], [gain_in_points / 100]).power[0]
    return f"{problems} problems detect a gain of {gain_in_points} points {power:.0%} of the time."


report.explore(chance, alt="The power of a study.", problems=(10, 190, 10), gain_in_points=(0, 40))

# %%
report.finish()
