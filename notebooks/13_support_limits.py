# %% [markdown]
# # Beyond the paper: what the metric hides, and what branching costs
#
# **The questions.** Is a belief mass near 100% a good belief? Is $S = p$ really the threshold?
# And what happens when a program can add hypotheses?
#
# **The answers.** The mass is precision alone, and can be near 100% with half the support missing.
# A memory that waits for the first clue is exact with $\lceil p/m \rceil$ slots. Once steps branch
# or clues can be wrong, the slots needed climb toward $p^2$. These are our findings, not the
# paper's claims. Bands are 95% intervals over programs.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 71

# %%
from dataclasses import replace

from ipywidgets import IntSlider

from memfront import report, support
from memfront.support import branching, limits, tables
from memfront.support.plots import beyond

run = report.start("13_support_limits", profile, out)
examples = 25 if run.smoke else 250  # for each of the four query types
main = replace(support.PHASES["main"], examples=examples, seed=seed)

# %% [markdown]
# ## One surviving slot scores 100%
#
# The mass asks whether what the memory holds is possible, and never whether it holds all that is
# possible. With $q$ the executor's belief and $t$ the exact one, we add three measures:
#
# - **recall**, the share of $t$ that sits in some slot;
# - **total variation**, $\frac{1}{2}\sum_x |q(x) - t(x)|$, the largest error in the probability
#   of any event;
# - the **exact-belief rate**, the share of programs with $q = t$.

# %%
starts = [{"init_strategy": start} for start in ("stride", "random", "lazy")]
curves = limits.finished(replace(main, capacities=range(1, 32), lengths=[4, 24]), starts)
honest = ["belief_mass", "recall", "total_variation", "exact_rate"]
keys = ["init_strategy", "slot_capacity", "length"]
papers_own = curves.query("init_strategy == 'stride' and slot_capacity in @main.capacities")
full = tables.with_intervals(curves, keys, honest)
report.table("support_honest_metrics", full, ".1%", show=papers_own[keys[1:] + honest])

# %%
report.figure(
    "support_honest_short",
    beyond.honest_curves(curves.query("length == 4"), "Short programs: the mass hides the loss"),
    alt="Four metrics against capacity at length 4. With the paper's start the mass nears 100% "
    "early, while recall grows only in line with the slots. The lazy start is exact from 7 slots.",
)
report.figure(
    "support_honest_long",
    beyond.honest_curves(curves.query("length == 24"), "Long programs: all or nothing"),
    alt="The same four metrics at length 24, where they agree more, since few pairs are left.",
)

# %% [markdown]
# ## When does the memory empty?
#
# Each possible pair at the end descends from one start. If $T$ of the $p$ starts survive, the
# memory is empty exactly when none of its $S$ starts is among them. For starts chosen at random,
#
# $$P(\text{empty} \mid T) = \frac{\binom{p-T}{S}}{\binom{p}{S}}.$$
#
# We average this over the programs' final sizes $T$; it knows nothing else about them. For the
# stride it is an approximation, since evenly spaced starts are not independent of the clues.

# %%
empty = limits.empty_rates(replace(main, capacities=[4, 8, 16]))
report.table("support_empty_prediction", empty, ".1%", show=empty.query("length in (4, 24)"))
report.figure(
    "support_empty_prediction",
    beyond.empty_prediction(empty, "The final support's size predicts the empty-slot rate"),
    alt="Measured empty-slot rates against length, for random and stride starts, with the "
    "prediction as dashed lines that follow them.",
)

# %% [markdown]
# ## The real threshold is $\lceil p/m \rceil$
#
# Arithmetic maps a line to a line, so until a clue cuts it the support is
# $\{(a + ux,\; b + vx)\}$: four numbers. The *lazy* start keeps those, and fills slots only at the
# first cut. If $p$ is prime, the observed register is either constant along the line, and nothing
# is cut, or takes each value once. Then at most $\lceil p/m \rceil$ pairs share a residue modulo
# $m$, and the support never grows again. One slot fewer fails on the program `A%m=0`.
#
# The table counts the line's four numbers as memory, and two numbers a slot. The last row shows
# that the argument needs a prime: otherwise a register can take each of a few values many times.

# %%
moduli = [(11, 4), (31, 5), (97, 7), (257, 16), (32, 5)]
threshold = limits.lazy_threshold(main, moduli)
report.table("support_lazy_threshold", threshold, ".2%")

# %% [markdown]
# ## The stride can alias with the clues
#
# At $p = 97$ with 16 slots the stride is 6, so every start is even. An even $m$ then has residues
# that no slot holds, and one early clue can delete them all. The paper's $m = 7$ avoids this.

# %%
scale = replace(main, modulus=97, capacities=[16], lengths=[4])
aliased = limits.aliasing(scale, range(2, 17))
report.table("support_aliasing", aliased, ".1%", show=aliased.query("init_strategy == 'stride'"))
report.figure(
    "support_aliasing",
    beyond.aliasing(aliased, "A stride of 6 dips when m shares a factor with it"),
    alt="Query mass against the observation modulus. Random starts decline smoothly; the stride "
    "dips wherever m is a multiple of 2 or 3.",
)

# %% [markdown]
# ## Programs that branch
#
# We add two kinds of step. `A=A+{1:0.7,4:0.3}` *splits* every hypothesis: $A$ gains 1 or 4, with
# those chances. `B%5=2~0.05` is a *noisy* clue, which is wrong one time in twenty; it reweights
# the slots and deletes none. Slots now carry real weights, equal pairs merge, and a full memory
# must evict. It can keep the **heaviest**, **resample** as a particle filter does, or **grow**,
# dropping only the lightest 0.01% of the weight at each step.


# %%
def watch(steps, evict, slots):
    program = support.parse(steps, modulus=11, offset=2)
    followed = support.trace(program, support.Memory(slots, "lazy", evict))
    return support.plots.slots_at(followed, len(program.steps))


report.explore(
    watch,
    alt="The exact belief and the slots at the end of a branching program. Areas are weights.",
    steps="B%4=1; A=A+{1:0.7,4:0.3}; B=B+A; B=B+{0,2}; A%4=0~0.2",
    evict=["heaviest", "resample", "grow"],
    slots=IntSlider(6, min=1, max=40),
)

# %% [markdown]
# Now at scale: $p = 31$, 24 steps, of which 30% observe and 15% split, all with the lazy start.
# The yardstick is an exact filter over all $p^2$ pairs. Capacities rise in steps of about
# $\sqrt{2}$, which limits how finely the need is known.

# %%
programs = 6 if run.smoke else 100
tasks = [
    branching.Task(branches, noise, programs=programs, seed=seed)
    for noise in (0.0, 0.05)
    for branches in (1, 2, 3, 5)
]
study = branching.study(tasks)
needed = branching.slots_needed(study)
shown = needed.pivot(index=["noise", "branches"], columns="evict", values="slots").round()
report.table("support_branching_slots", needed, show=shown)

# %%
report.figure(
    "support_branching_variation",
    beyond.variation_by_slots(
        branching.curves(study.query("branches == 3")),
        "With three-way splits, keeping the heaviest reaches the goal first",
    ),
    alt="Total variation against slots, on log axes, for keeping the heaviest and for resampling.",
)
report.figure(
    "support_branching_slots",
    beyond.slots_needed(needed, 31, "Branching and noise use up the advantage of being sparse"),
    alt="Slots needed against the branches of a split. All three rules climb toward p squared, "
    "the growing memory least.",
)

# %% [markdown]
# A fixed memory must be sized for the worst programs, while a growing one pays for each program's
# own peak. Resampling keeps the belief unbiased, but rounds each weight to a multiple of $1/S$.
#
# ## Our findings

# %%
lazy = threshold.query("p == 31").iloc[0]
report.finding(
    "support.lazy",
    f"A lazy start needs only {lazy.slots} slots and four numbers at p = 31: it is exact in "
    f"{lazy.exact:.0%} of programs, against {lazy.exact_with_one_fewer:.0%} with one slot fewer",
    lazy.exact,
    headline=True,
)
half = {"init_strategy": "stride", "slot_capacity": 16, "length": 4}
for metric in ("belief_mass", "total_variation", "exact_rate"):
    statement = f"At p = 31, S = 16, L = 4, the {metric.replace('_', ' ')} of the paper's executor"
    report.finding(f"support.hidden.{metric}", statement, tables.estimate(curves, metric, **half))
for start, part in empty.groupby("init_strategy"):
    statement = f"The largest error of the predicted empty-slot rate, with the {start} start"
    gap = (part.empty_rate - part.predicted).abs().max()
    report.finding(f"support.empty.{start}", statement, gap)
for m in (7, 8):
    measured = tables.estimate(aliased, "query_mass", init_strategy="stride", observe_mod=m)
    statement = f"Query mass of the stride at p = 97, S = 16, L = 4, with m = {m}"
    report.finding(f"support.aliasing.m{m}", statement, measured)
for row in needed.query("branches == 3 and noise == 0").itertuples():
    statement = f"Slots for a total variation under 0.01 with three-way splits, rule: {row.evict}"
    report.finding(
        f"support.branching.{row.evict}", statement, row.slots, row.slots_low, row.slots_high
    )

points = curves.query("length == 24 and init_strategy != 'random'")
points = points.assign(
    series=points.init_strategy + " start",
    memory=points.slot_capacity,
    accuracy=points.exact_rate,
    low=points.exact_rate_low,
    high=points.exact_rate_high,
)
report.tradeoff(points, "Slots buy an exact belief", "slots (p = 31, 24 steps)", "exact beliefs")
report.finish()

# %% [markdown]
# **Try it.** Can a composite $p$ need all $p$ slots under the lazy start? `limits.lazy_threshold`
# takes any pairs $(p, m)$.
