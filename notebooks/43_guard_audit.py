# %% [markdown]
# # Do the paper's statistics follow from its numbers?
#
# **The question.** Paper 4 compares prompts, and ways to pick among a language model's replies, on
# only ten or twenty problems at a time. We do not have its replies, but so few problems pin down
# the counts behind each percentage. Do its statistics follow from them, and what can so few
# problems show?
#
# **The answer.** Its arithmetic is right, where it can be checked. But two of its statements about
# significance contradict each other. Its one significant gain is no longer significant once we
# allow for its having tested four models. Twenty problems detect only very large effects, and ten
# almost none.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
model = "llama3.2:3b"  # whose gain to look at closely; the paper gives a p-value for this one
noise = 0.05  # the share of problems that chance alone turns right, and the share it turns wrong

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
# The paper's main result is that picking the best of four replies, by the answer key, lifts Llama
# 3.2 from 40% to 85% of twenty puzzles, with a p-value of 0.022. A *p-value* is the chance of so
# lopsided a result if two methods were equally good. McNemar's test looks only at the $g$ problems
# gained and the $l$ lost, and treats each as a coin's toss:
#
# $$p = 2 \sum_{i \le \min(g, l)} \binom{g + l}{i} 2^{-(g + l)}.$$
#
# Two accuracies do not fix $g$ and $l$, but they allow only a few pairs. Each row is one of them.


# %%
def possible_tables(problems, before, after):
    """Every paired table that two accuracies allow, with its exact p-value."""
    first, second = round(problems * before), round(problems * after)
    rows = []
    for both in range(min(first, second), max(0, first + second - int(problems)) - 1, -1):
        gained, lost = second - both, first - both
        never = int(problems) - both - gained - lost
        rows.append((gained, lost, both, never, stats.mcnemar(gained, lost)))
    return pd.DataFrame(rows, columns=["gained", "lost", "right_both_times", "never_right", "p"])


report.table("guard_audit_tables", possible_tables(*gains.loc[model]), {"p": ".4f"})
llama = possible_tables(*gains.loc["llama3.2:3b"])
meant = llama.loc[(llama.p - stated.bon_p).abs().idxmin()]

# %% [markdown]
# For Llama 3.2, the row with 11 gained and 2 lost gives the paper's p-value. We chose that row
# because it matches, so this shows only that the paper agrees with itself. Had the single reply
# been one of the four, the best of them could never lose to it. So the two losses mean that it was
# asked separately.
#
# ## How many gains are significant?
#
# The paper gives a p-value only for Llama 3.2. For the other three we take the smallest that their
# accuracies allow, which favours the paper. Four tests give luck four chances, so *Holm's
# correction* multiplies the least p by four, the next by three, and so on.

# %%
gains["smallest_p"] = [possible_tables(*row).p.min() for row in gains.to_numpy()]
gains["gain"] = gains.best_of_n - gains.single
gains["p"] = gains.smallest_p.mask(gains.index == "llama3.2:3b", meant.p)
gains["corrected_p"] = stats.holm(gains.p)
formats = {"single": ".0%", "best_of_n": ".0%", "gain": "+.0%"}
formats |= dict.fromkeys(["smallest_p", "p", "corrected_p"], ".4f")
labels = {"single": "one reply", "best_of_n": "the best of four"}
formats |= dict.fromkeys(labels.values(), ".0%")
shown = gains.drop(columns="smallest_p").rename(columns=labels)
report.table("guard_audit_gains", gains.rename_axis("their_model"), formats, show=shown)

# %% [markdown]
# Only Llama's gain is below the usual 0.05, and after the correction none is.
#
# ## Sign tests and medians
#
# A *sign test* asks how unlikely it is that so many results point the same way. The paper uses one
# for the loss that an empty block of facts causes on trivia, in five models. It lists four of those
# losses, and its stated range supplies the fifth. For a change in the wording of the prompt, on
# puzzles, it lists the six losses among seven comparisons. The seventh is no loss, and its size
# does not move the median.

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
# The paper's median for the wording leaves out the seventh comparison, and is a little smaller with
# it. The last line is for its 27 *cells*, which are pairs of a model and a task. The best of four
# gained in 16 and lost in none. That looks very significant, but four tries that are picked by the
# key will nearly always beat one.
#
# ## What can ten or twenty problems resolve?
#
# At least six problems must change, all the same way, before $p$ falls below 0.05. The curves give
# the chance of detecting a true gain, which is called the *power*. They assume that chance alone
# also turns a share `noise` of the problems right, and as many wrong. That is 5% by default.


# %%
def power(problems, gain):
    return stats.power(problems, gain + noise, noise)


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
    "guard_power",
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
# So a study needs nearly two hundred problems to find a gain of ten points four times in five.
# Before a study of your own, see what its size can detect.


# %%
def chance(problems, gain_in_points):
    found = power(problems, gain_in_points / 100)
    return f"{problems} problems detect a gain of {gain_in_points} points {found:.0%} of the time."


report.explore(chance, alt="The power of a study.", problems=(10, 190, 10), gain_in_points=(0, 40))

# %% [markdown]
# ## The paper's statements
#
# It says that every significant result of its study is a loss from the wording. It also says that
# Llama's gain is significant, and both cannot be true. That and its other counts are checked here.

# %%
negative = stated.trivia_models_negative
large = (-wording).between(stated.significant_loss_least, stated.significant_loss_most)
statements = {
    "the p-value nearest to the paper's": meant.p,
    "the median gain of the four models": gains.gain.median(),
    "gains that can be significant": (gains.smallest_p < stats.ALPHA).sum(),
    "Llama's gain could be insignificant": not (llama.p < stats.ALPHA).all(),
    "the sign test of five losses in five": stats.mcnemar(
        stated.trivia_models - negative, negative
    ),
    "listed losses of 35 to 40 points": large.sum(),
}
report.table("guard_audit_statements", statements)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Which tables lie behind another model's gain? Try Phi-3.5, from 45% to 70% of twenty problems.
#
# ```python
# possible_tables(20, 0.45, 0.70)
# ```
