# %% [markdown]
# # Is a wider vector the fix?
#
# **The question.** The paper's executor is written by hand. Yet it concludes that a model needs
# slots, and that a wider dense vector is not the fix. Is that so for models that are trained?
#
# **The answer.** As far as we can test it, yes. Width helps a dense state a great deal, and a wide
# one comes close on the lengths that it is trained on. But it then loses probability as programs
# grow, far faster than learned slots do. The slot models have more built in, so we say exactly
# what.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
import pandas as pd

from memfront import report, support
from memfront.core import stats
from memfront.support import tables
from memfront.support.learned import comparison, lessons
from memfront.support.plots import beyond

run = report.start("14_support_learning", profile, out)

# %% [markdown]
# ## Three models
#
# Each reads a program, and gives a belief $q(a, b)$ about the two registers at its end.
#
# | model | built in | learned |
# |---|---|---|
# | dense | Nothing about the task. | The start, every update and the read-out. |
# | routed slots | Slots, their mixture, and the ten possible updates. | The start, and which update each operation means. |
# | tabled slots | Slots, their mixture, and which registers an operation reads and writes. | The start, and each update's whole effect, as a table. |
#
# The dense model carries a vector $h$, whose length is its *width*. Each possible step has a matrix
# of its own, and the belief is read from the last vector:
#
# $$h \leftarrow \mathrm{normalise}(h \, W_{\text{step}}), \qquad q = \mathrm{softmax}(hD + c).$$
#
# From a width of $p^2$ it could hold the exact belief, with one number for each pair. So the
# question is whether training finds that.

# %%
report.source(support.learned.Dense.forward)

# %% [markdown]
# A slot model has $p$ slots, each with a weight $w_s$ and a distribution over each register. That
# is $p(2p+1)$ numbers, and its belief is
#
# $$q(a, b) = \sum_s w_s \, \alpha_s(a) \, \beta_s(b).$$
#
# No model is told that $B = A + d$: a start is a free table, indexed by $d$. The slot models pass
# it through Sinkhorn's normalisation, which pushes slots to hold different values.

# %%
report.source(support.learned.Slots.forward)

# %% [markdown]
# All train on programs of 1 to 8 steps, short ones first, by the cross-entropy from the exact final
# belief. No step on the way is supervised, and nothing is rounded at test time. All are tested on
# the same fresh programs, by their *belief mass*: the probability that they put on possible pairs.
#
# ## A small case, trained here
#
# The two slot models learn $p = 11$ in seconds. Columns are the lengths of the test programs.


# %%
def summarise(scores):
    """Means over seeds and programs, with intervals over programs."""
    table = []
    for (model, size, length), part in scores.groupby(["model", "state_size", "length"]):
        row = {"model": model, "state_size": size, "length": length}
        for metric in ("belief_mass", "query_mass", "total_variation"):
            row |= stats.columns(metric, stats.mean(part[metric], part.program, within=(0, 1)))
        by_seed = part.groupby("seed").total_variation.mean()
        table.append(row | {"best_seed": by_seed.min(), "worst_seed": by_seed.max()})
    return pd.DataFrame(table).round(5)


def by_length(summary):
    wide = summary.pivot(index=["model", "state_size"], columns="length", values="belief_mass")
    return wide.add_prefix("L=")


steps = 20 if run.smoke else 250
plan = [support.learned.Lesson(m, 11, 4, steps, seed) for m in ("routed slots", "tabled slots")]
small = summarise(support.learned.compare(plan))
report.table("support_learning_small", small, ".2%", show=by_length(small))

# %% [markdown]
# ## The dense model at three widths
#
# The dense model needs far more training, so we take the paper's smallest task, $p = 7$, where the
# widths lie on both sides of $p^2$. It sees seventeen times as many programs as the slot models.
# There are three seeds, none of which played a part in designing any model.
#
# This takes a quarter of an hour, so only the `full` and `paper` profiles train again. The others
# redo the statistics from the recorded score of every test program.

# %%
basis = "computed" if run.real_data else "recorded"
scores = {
    name: support.learned.compare(recipe) if run.real_data else comparison.recorded(name)
    for name, recipe in lessons.RECORDINGS.items()
}
print(f"These scores are {basis}.")
widths = summarise(scores["widths"])
report.table("support_widths", widths, ".2%", show=by_length(widths))

# %%
report.figure(
    "support_widths_by_length",
    beyond.learned(widths, "Dense states of three widths, and learned slots, at p = 7"),
    alt="Query mass, belief mass and total variation against length. Wider dense states do better, "
    "but all decline with length, while the slot models stay near the exact belief.",
)

# %% [markdown]
# A model that fails at its training lengths says nothing about width. So we count only the runs
# that reach 95% at 8 steps, and give the paper's claim its hardest test: the best of them at 24.

# %%
dense = scores["widths"].query("model == 'dense'")
runs = pd.DataFrame(
    {"width": width, "seed": own_seed}
    | stats.columns("at_8", stats.mean(part.belief_mass[part.length == 8], within=(0, 1)))
    | stats.columns("at_24", stats.mean(part.belief_mass[part.length == 24], within=(0, 1)))
    for (width, own_seed), part in dense.groupby(["state_size", "seed"])
).round(5)
runs["learned"] = runs.at_8 >= lessons.LEARNED
report.table("support_dense_runs", runs, {"seed": "d"}, show=stats.readable(runs, ".1%"))

# %% [markdown]
# The narrowest width does not learn its training lengths, and the wider two are not exact even on
# those. So this holds for one design, one budget and a small $p$. It is no proof that a dense state
# cannot learn the task: more training, or far more width, might close the gap.
#
# ## Learned slots at the paper's size, $p = 31$

# %%
large = summarise(scores["learning"])
report.table("support_learning", large, ".3%", show=by_length(large))
sizes = scores["learning"].groupby("model")[["state_size", "parameters"]].max()
report.table("support_learning_sizes", sizes)

# %%
report.figure(
    "support_learning",
    beyond.learned(large, "Learned slots at p = 31", report.published("support_learned")),
    alt="Query mass, belief mass and total variation against length for two slot models at p = 31. "
    "Both are nearly exact to length 24.",
)

# %% [markdown]
# The hollow markers are from the authors' follow-up work, whose models and training differ from
# ours: the low one is their dense model, which learns from a single sampled answer. They are
# context only.
#
# The routed model is given its updates, and taking them away costs little at length 24: the tables
# learn the arithmetic. Read length 96 as a test of sharpness. A soft slot keeps a little
# probability on wrong values, and `A=A+B` adds the two registers' errors, so whatever is left after
# training grows geometrically.
#
# ## The claim, and our findings

# %%
learned = runs[runs.learned]
best = (learned if len(learned) else runs).nlargest(1, "at_24")
report.claim(
    "support.wider_is_no_fix",
    *stats.estimates(best, "at_24"),
    own_setup=False,
    basis=basis,
    inconclusive=None if len(learned) else "No dense model learned its training lengths.",
    note=f"The paper trains no model. This is the best of our {len(runs)} dense runs at p = 7, of "
    f"which {len(learned)} learned their training lengths. Width does help.",
    evidence="support_dense_runs",
)

widest = widths.query("model == 'dense'").nlargest(1, "state_size", keep="all")
for model, description, rows, evidence in [
    ("dense", "the widest dense model at p = 7", widest, "support_widths"),
    ("routed slots", "a slot model that is given its ten updates", large, "support_learning"),
    ("tabled slots", "a slot model that learns its updates", large, "support_learning"),
]:
    for length in (24, 96):
        variation = tables.estimate(rows, "total_variation", model=model, length=length)
        mass = tables.estimate(rows, "belief_mass", model=model, length=length).value
        report.finding(
            f"support.learned.{model.split()[0]}.l{length}",
            f"Trained on up to 8 steps, {description} has {mass:.3%} belief mass at {length} "
            f"steps, and a total variation of {variation.value:.5f}",
            variation,
            basis=basis,
            headline=(model, length) == ("routed slots", 24),
            evidence=evidence,
        )
report.finish()

# %% [markdown]
# ## Try this
#
# Train a dense model yourself, on the smallest task there is. With $p^2 = 9$ pairs, how wide must
# it be?
#
# ```python
# plan = [support.learned.Lesson("dense", 3, 2, 300, 0, rate=0.02, width=w) for w in (4, 9, 24)]
# tried = support.learned.compare(plan)
# tried.pivot_table("belief_mass", "state_size", "length").round(3)
# ```
