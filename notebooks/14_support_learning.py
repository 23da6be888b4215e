# %% [markdown]
# # Is a wider vector the fix?
#
# **The question.** The paper concludes that a model needs slots, and that a wider dense vector is
# not the fix. It writes its executor by hand, and leaves learning aside. So there are two
# questions: can a dense vector hold the exact belief, and does training find it?
#
# **The answer.** It can: with weights set by hand, a dense state of $p^2$ numbers is exact, where
# the paper's slots need only $2p$. So what slots save is size. Whether training finds such a state
# is open. Wider dense models do better on the paper's lengths, but none of ours becomes exact. Our
# slot models nearly do, and they have more built in, so we say exactly what.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
modulus = 11  # p, for the slot models that are trained here; the recordings keep their own
steps = 250  # of their training
seed = 0  # draws their first weights and their training programs

# %%
import numpy as np
import pandas as pd
import torch

from memfront import report, support
from memfront.core import plots, stats, style
from memfront.support import batches, tables
from memfront.support.learned import comparison, lessons, models, training
from memfront.support.plots.curves import LABELS, label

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

# %%
report.source(support.learned.Dense.forward)

# %% [markdown]
# ## Size: a dense state that is exact, by hand
#
# Give $h$ one number for each of the $p^2$ pairs: 1 if the pair is possible, and 0 if not. Then row
# $x$ of a step's matrix says where that step sends pair $x$, and is empty if an observation rules
# the pair out. The read-out only has to favour the ones strongly. We set these weights in the very
# model that is trained below, at the paper's smallest size, $p = 7$.

# %%
p, m = 7, 3
stream = batches.Stream(support.Settings(p, m, examples=200, seed=training.TEST_SEED))
tests = {length: stream.draw(length) for length in lessons.TEST_LENGTHS}
pairs = [support.Belief(p, np.array([[a], [b]]), np.ones(1)) for a in range(p) for b in range(p)]

exact = support.learned.Dense(p, m, width=p * p).double().requires_grad_(False)
for weights in exact.parameters():
    weights.zero_()
for d in range(p):
    exact.start.weight[d, [a * p + (a + d) % p for a in range(p)]] = 1
for number, matrix in enumerate(exact.update):
    argument, op = divmod(number, models.OPS)
    for row, pair in zip(matrix, pairs, strict=True):
        row[pair.after(tests[4].step(op, argument)).keys] = 1
exact.decode.weight += 40 * torch.eye(p * p)

by_hand = []
for length, batch in tests.items():
    found = training.scores(training.predict(exact, batch), training.targets(batch))
    least, most = found["belief_mass"].min().item(), found["total_variation"].max().item()
    by_hand.append((length, len(batch), round(least, 9), round(most, 9)))
by_hand = pd.DataFrame(by_hand, columns=["length", "programs", "least_mass", "most_variation"])
report.table("support_dense_by_hand", by_hand, {"least_mass": ".4%", "most_variation": ".6f"})

# %% [markdown]
# So width can stand in for slots, at a price that grows with the square of $p$. A slot is two
# numbers, and the paper needs $p$ of them. This shows that $p^2$ numbers are enough for a dense
# state. It does not show that fewer cannot do.

# %%
held = pd.DataFrame({"p": [7, 11, 31, 97]}).eval("in_slots = 2 * p").eval("in_dense = p * p")
report.table("support_numbers_held", held)

# %% [markdown]
# ## Learning: the slot models, and the training
#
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
# The two slot models learn a small modulus in seconds. Columns are the lengths of the test
# programs.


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


@style.applied()
def three_measures(summary, title, theirs=None):
    names = summary.model.where(
        summary.model != "dense", summary.state_size.map("dense, {} wide".format)
    )
    looks = {
        "routed slots": ("routed slots", style.BLUE),
        "tabled slots": ("tabled slots", style.SKY),
    }
    for width, colour in {32: style.ORANGE, 64: style.RED, 96: style.PURPLE}.items():
        looks[f"dense, {width} wide"] = f"dense, {width} wide", colour
    panels = style.panels(3, size=(10, 3.9))
    for ax, metric in zip(panels, ("query_mass", "belief_mass", "total_variation"), strict=True):
        plots.curves(summary.assign(name=names), "length", metric, "name", looks=looks, ax=ax)
        ax.axvspan(3, 8, color="#eeeeee", zorder=0, label="lengths seen in training")
        if theirs is not None:
            own = theirs[theirs.metric == metric]
            ax.plot(own.length, own.published, label="the authors' follow-up", **style.published())
        label(ax, LABELS[metric].capitalize(), "program length L (steps)", metric)
        ax.set(xscale="log", xlim=(3, 120), ylabel="mean over programs")
        ax.set_xticks([4, 8, 24, 96], ["4", "8", "24", "96"])
        ax.minorticks_off()
    ax.figure.suptitle(title)
    plots.legend(ax)
    return ax


training_steps = min(steps, 20) if run.smoke else steps
plan = [
    support.learned.Lesson(kind, modulus, 4, training_steps, seed)
    for kind in ("routed slots", "tabled slots")
]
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
    three_measures(widths, "Dense states of three widths, and learned slots, at p = 7"),
    alt="Query mass, belief mass and total variation against length. Wider dense states do better, "
    "but all decline with length, while the slot models stay near the exact belief.",
)

# %% [markdown]
# Here is each dense run, at the longest training length and at the paper's longest. A run counts as
# having learned if it reaches 95% at 8 steps.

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
# At 24 steps, belief mass rises with every width, but training does not find the exact state that
# the wider two have room for. That is no verdict on width. The widest state still has fewer numbers
# than the slot models' 105, it misses 99% even on the lengths that it was trained on, and we tried
# one design with one budget. More width or more training might close the gap.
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
    three_measures(large, "Learned slots at p = 31", report.published("support_learned")),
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
# ## The two ends
#
# These are the figures to take away: the widest dense model and the two slot models, at the paper's
# longest programs and at four times that. The best single dense run stands below them. One run at
# 99% would refute the paper, but no number of runs below it can speak for every width.

# %%
widest = widths.query("model == 'dense'").nlargest(1, "state_size", keep="all")
ends = pd.concat([widest, large], ignore_index=True).query("length in (24, 96)")
ends = tables.with_intervals(ends, ["model", "length"], ["belief_mass", "total_variation"])
ends = ends.rename(columns={"model": "executor"}).assign(basis=basis).reset_index(drop=True)
report.table("support_learning_ends", ends, show=stats.readable(ends, ".1%"))
best = runs.nlargest(1, "at_24").assign(basis=basis)
report.table("support_dense_best", best, {"seed": "d"}, show=stats.readable(best, ".1%"))

# %% [markdown]
# ## What this notebook checked

# %%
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
