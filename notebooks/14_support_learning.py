# %% [markdown]
# # Beyond the paper: can the executor be learned?
#
# **The question.** The paper's executor is written by hand. If a model must learn it from short
# programs, do slots still beat a dense vector of the same size?
#
# **The answer.** Yes, by a wide margin, on programs far longer than any seen in training. But the
# slot models have more built in, so we say exactly what, and then take some of it away. These are
# our findings, not the paper's claims.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
from memfront import report
from memfront.support import tables
from memfront.support.learned import lessons
from memfront.support.plots import beyond

run = report.start("14_support_learning", profile, out)

# %% [markdown]
# ## Three models, one state size
#
# Each carries $p(2p+1)$ numbers from step to step. For a slot model those are $p$ slots, each with
# a weight $w_s$ and a distribution over each register. Its belief is
#
# $$q(a, b) = \sum_s w_s \, \alpha_s(a) \, \beta_s(b).$$
#
# | model | built in | learned |
# |---|---|---|
# | dense | Nothing about the task. | The start, the update and the read-out. |
# | routed slots | Slots, their mixture, and the ten possible updates. | The start, and which update each operation means. |
# | tabled slots | Slots, their mixture, and which registers an operation reads and writes. | The start, and each update's whole effect, as a table. |
#
# No model is told that $B = A + d$: a start is a free table, indexed by $d$. The slot models pass
# it through Sinkhorn's normalisation, which pushes slots to hold different values.
#
# All train on programs of 1 to 8 steps, short ones first, by the cross-entropy from the exact final
# belief. No intermediate step is supervised, and nothing is rounded at test time. The dense model
# sees six times as many programs as the others. All are tested on the same fresh programs, over
# three seeds. Bands are 95% intervals over programs.
#
# ## A small case, trained here: $p = 11$

# %%
seeds = range(seed, seed + (1 if run.smoke else 3))
small = lessons.summarise(lessons.compare(lessons.plan(11, 4, 20 if run.smoke else 250, seeds)))
columns = ["model", "length", *lessons.METRICS]
shown = small.query("length in (8, 24, 96)")[columns]
report.table("support_learning_small", small, ".2%", show=shown)

# %%
report.figure(
    "support_learning_small",
    beyond.learned(small, "At p = 11, slots carry over to longer programs; a dense state does not"),
    alt="Query mass, belief mass and total variation against length for three models at p = 11.",
)

# %% [markdown]
# ## The paper's size: $p = 31$
#
# This training takes several minutes, so only the `full` and `paper` profiles repeat it. The
# others redo its statistics from the recorded score of every test program. The last two columns
# give the total variation of the best and the worst seed.

# %%
basis = "computed" if run.real_data else "recorded"
scores = lessons.compare(lessons.LONG) if run.real_data else lessons.recorded()
large = lessons.summarise(scores)
print(f"These scores are {basis}.")
shown = large.query("length in (8, 24, 96)")[[*columns, "best_seed", "worst_seed"]]
report.table("support_learning", large, ".3%", show=shown)
report.table("support_learning_sizes", scores.groupby("model")[["state_size", "parameters"]].max())

# %%
report.figure(
    "support_learning",
    beyond.learned(
        large,
        "At p = 31, learned slots stay close to the exact belief",
        report.published("support_learned"),
    ),
    alt="Query mass, belief mass and total variation against length for three models at p = 31. "
    "Routed slots are nearly exact to length 24, and the dense model is far from it.",
)

# %% [markdown]
# The hollow markers are from the authors' follow-up work, whose models and training differ from
# ours: their dense model, for one, learns from a single sampled answer. They are context only.
#
# Taking the arithmetic away costs little at length 24: the tables learn it. Read length 96 as a
# test of sharpness. A soft slot keeps a little probability on wrong values, and `A=A+B` adds the
# two registers' errors, so whatever is left after training grows geometrically. The dense model's
# result holds for this design and this budget; it is no proof that a dense state cannot learn the
# task.
#
# ## Our findings

# %%
for model in lessons.RECIPES:
    for length in (24, 96):
        where = {"model": model, "length": length}
        variation = tables.estimate(large, "total_variation", **where)
        mass = tables.estimate(large, "belief_mass", **where).value
        report.finding(
            f"support.learned.{model.split()[0]}.l{length}",
            f"Trained on up to 8 steps, the {model} model has {mass:.3%} belief mass at {length} "
            f"steps, and a total variation of {variation.value:.5f}",
            variation,
            basis=basis,
            headline=(model, length) == ("routed slots", 24),
        )
report.finish()

# %% [markdown]
# **Try it.** Train the tabled slots for longer, and see whether length 96 follows:
# `lessons.compare([lessons.Lesson("tabled slots", 11, 4, 2000, 0, 0.2, 32)])`.
