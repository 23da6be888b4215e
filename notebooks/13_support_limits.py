# %% [markdown]
# # Beyond the paper: what the metric hides, and what branching costs
#
# **The questions.** The paper scores a memory by its belief mass, the probability that it puts on
# possible pairs. Is a mass near 100% a good belief? Does exactness really take a slot for each of
# the $p$ starts? And what happens when a program can add hypotheses?
#
# **The answers.** The mass can be near 100% with half of the possible pairs missing. A memory that
# waits for the first observation is exact with about $p/m$ slots, where observations are modulo
# $m$. Once steps branch or observations can be wrong, the slots needed climb toward $p^2$. These
# are our findings, not the paper's claims. Bands are 95% intervals over programs.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
modulus = 31  # p: each register takes this many values
capacities = [4, 8, 16]  # S: the small memories to look at closely
observe_prob = 0.3  # the share of a program's steps that are observations
seed = 71  # draws the random programs

# %%
import math
from dataclasses import replace

import numpy as np
import pandas as pd
from ipywidgets import IntSlider

from memfront import report, support
from memfront.core import parallel, plots, stats, style
from memfront.support import batches, beliefs, branching, kernels, tables
from memfront.support.plots.curves import LABELS, STARTS, label

run = report.start("13_support_limits", profile, out)
examples = 25 if run.smoke else 250  # for each of the four query types
varied = {"modulus": modulus, "observe_prob": observe_prob, "seed": seed}
main = replace(support.PHASES["main"], examples=examples, **varied)
small = sorted({min(capacity, modulus) for capacity in capacities})


def finished(base, variations):
    """The scores at the end of the programs of `base`, under each set of changes."""
    settings = [replace(base, budgets=[max(base.lengths)], **changes) for changes in variations]
    return support.at_full_budget(support.sweep(settings))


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
#
# The table is for the paper's evenly spaced slots, which we call the *stride* start. The figures
# add a *random* start, and a *lazy* one that is explained below.

# %%
starts = [{"init_strategy": start} for start in ("stride", "random", "lazy")]
curves = finished(replace(main, capacities=range(1, modulus + 1), lengths=[4, 24]), starts)
honest = ["belief_mass", "recall", "total_variation", "exact_rate"]
keys = ["init_strategy", "slot_capacity", "length"]
listed = [*small, modulus]
papers_own = curves.query("init_strategy == 'stride' and slot_capacity in @listed")
full = tables.with_intervals(curves, keys, honest)
report.table("support_honest_metrics", full, ".1%", show=papers_own[keys[1:] + honest])


# %%
@style.applied()
def four_measures(rows, title):
    panels = style.panels(2, 2, size=(8.6, 6.4))
    for ax, metric in zip(panels, honest, strict=True):
        support.plots.by_capacity(rows, metric, title=LABELS[metric].capitalize(), ax=ax)
        ax.set_ylabel("share of programs" if metric == "exact_rate" else "mean over programs")
        ax.get_legend().remove()
    ax.figure.suptitle(title)
    plots.legend(ax, 4)
    return ax


report.figure(
    "support_honest_short",
    four_measures(curves.query("length == 4"), "Four measures of a belief after 4 steps"),
    alt="Four metrics against capacity at length 4. With the paper's start the mass nears 100% "
    "early, while recall grows only in line with the slots. The lazy start is soon exact.",
)
report.figure(
    "support_honest_long",
    four_measures(curves.query("length == 24"), "The same after 24 steps"),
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
few = replace(main, capacities=small)
stream, p, predictions = batches.Stream(few), few.modulus, []
for length in few.lengths:
    scores = [stream.draw(length).score(support.Memory(1), q, (length,)) for q in few.queries]
    survivors = np.concatenate(scores)[:, 0, kernels.METRICS.index("target_support")].astype(int)
    for S in few.capacities:
        chances = [math.comb(p - T, S) / math.comb(p, S) for T in survivors]
        predictions.append({"slot_capacity": S, "length": length, "predicted": np.mean(chances)})

empty = tables.with_intervals(finished(few, starts[:2]), keys, ["empty_rate"])
empty = empty.merge(pd.DataFrame(predictions))
report.table("support_empty_prediction", empty, ".1%", show=empty.query("length in (4, 24)"))
missed = (empty.empty_rate - empty.predicted).abs().groupby(empty.init_strategy).max()
report.table("support_empty_error", missed.to_frame("largest_error"), ".1%")

# %%
with style.applied():
    named = empty.assign(slots=empty.slot_capacity.map("{} slots".format))
    panels = style.panels(2, sharey=True)
    for ax, (start, own) in zip(panels, named.groupby("init_strategy"), strict=True):
        plots.curves(own, "length", "empty_rate", "slots", ax=ax)
        for _, part in own.groupby("slots"):
            ax.plot(part.length, part.predicted, "--", color=style.BLACK, lw=1, label="predicted")
        label(ax, f"{start.capitalize()} start", "program length L (steps)", "empty_rate")
    ax.figure.suptitle("The empty-slot rate, measured and predicted")
    plots.legend(ax, 4)
report.figure(
    "support_empty_prediction",
    ax,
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
# Here is the whole executor. With the lazy start, `held` remains a line until a step cuts it.

# %%
report.source(support.execute)

# %%
example = support.parse("A=A+3; B=B+A; A%5=2; B=B+A; B%5=1", modulus=31, offset=4)
followed = support.trace(example, support.Memory(7, start="lazy")).table()
columns = ["operation", "possible", "slots", "holding", "total_variation"]
report.table("support_lazy_example", followed[columns], ".3f")

# %% [markdown]
# Now on random programs. The table counts the line's four numbers as memory, and two numbers a
# slot. The last row shows that the argument needs a prime: otherwise a register can take each of a
# few values many times.

# %%
rows = []
for p, m in [(11, 4), (31, 5), (97, 7), (257, 16), (32, 5)]:
    enough = math.ceil(p / m)
    task = replace(main, modulus=p, observe_mod=m, capacities=[enough - 1, enough])
    measured = finished(task, [{"init_strategy": "lazy"}])
    exact = measured.groupby("slot_capacity").exact_rate.mean()
    rows.append(
        {"p": p, "m": m, "prime": all(p % divisor for divisor in range(2, p)), "slots": enough}
        | {"numbers_held": 2 * enough + 4, "numbers_at_S=p": 2 * p}
        | {"programs": measured.n.sum() // 2, "exact": exact[enough]}
        | {"exact_with_one_fewer": exact[enough - 1]}
    )
threshold = pd.DataFrame(rows)
report.table("support_lazy_threshold", threshold, ".2%")

# %% [markdown]
# ## The stride can alias with the clues
#
# At $p = 97$ with 16 slots the stride is 6, so every start is even. An even $m$ then has residues
# that no slot holds, and one early clue can delete them all. The paper's $m = 7$ avoids this.

# %%
scale = replace(main, modulus=97, capacities=[16], lengths=[4])
aliased = finished(
    scale, [start | {"observe_mod": m} for start in starts[:2] for m in range(2, 17)]
)
aliased = tables.with_intervals(aliased, ["init_strategy", "observe_mod"], ["query_mass"])
covered = [len({i * 97 // 16 % m for i in range(16)}) / m for m in aliased.observe_mod]
aliased["residues_covered"] = np.where(aliased.init_strategy == "stride", covered, np.nan)
report.table("support_aliasing", aliased, ".1%", show=aliased.query("init_strategy == 'stride'"))
with style.applied():
    ax = plots.curves(aliased, "observe_mod", "query_mass", "init_strategy", looks=STARTS)
    title = "Query mass by observation modulus: 16 slots at p = 97"
    label(ax, title, "observation modulus m", "query_mass")
    ax.set(xticks=range(2, 17), ylim=(aliased.query_mass.min() - 0.08, 1.01))
    ax.legend()
report.figure(
    "support_aliasing",
    ax,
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
# dropping only the lightest 0.01% of the weight at each step. The program below ends with more
# possible pairs than its three slots hold, so each rule keeps other ones.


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
    slots=IntSlider(3, min=1, max=40),
)

# %% [markdown]
# Now at scale, with the lazy start: programs of 24 steps, of which 15% split.
# The yardstick is an exact filter over all $p^2$ pairs. Capacities rise in steps of about
# $\sqrt{2}$, which limits how finely the need is known.


# %%
GOAL = 0.01  # mean total variation
CAPACITIES = sorted({round(size) for size in np.geomspace(2, modulus**2, 19)})
programs = 6 if run.smoke else 100


def outcome(program, memory, target):
    """The total variation at the end, and the most slots held on the way."""
    held = list(support.execute(program, memory))
    peak = max((len(belief) for belief in held if isinstance(belief, support.Belief)), default=0)
    return beliefs.compare(held[-1].whole(), target)["total_variation"], peak


def measure(task):
    """A row for each program, rule and capacity. A growing memory has capacity 0."""
    rows = []
    for index in range(programs):
        program = branching.draw(task, index)
        grid = branching.posterior(program)
        target = support.Belief(task.modulus, np.stack(np.nonzero(grid)), grid[grid > 0])
        rows.append(("grow", 0, *outcome(program, support.Memory(1, "lazy", "grow"), target)))
        for evict in ("heaviest", "resample"):
            variation = 1.0
            for capacity in CAPACITIES:
                if variation > 1e-12:  # once nothing is evicted, more slots change nothing
                    memory = support.Memory(capacity, "lazy", evict, seed=index)
                    variation, peak = outcome(program, memory, target)
                rows.append((evict, capacity, variation, peak))
    table = pd.DataFrame(rows, columns=["evict", "capacity", "total_variation", "peak"])
    return table.assign(noise=task.noise, branches=task.branches).round(9)


tasks = [branching.Task(b, noise, **varied) for noise in (0.0, 0.05) for b in (1, 2, 3, 5)]
study = pd.concat(parallel.map(measure, tasks, label="branching"))

# %% [markdown]
# A fixed memory *needs* the capacity from which its mean total variation stays under 0.01. For the
# growing memory we give the mean of each program's peak.


# %%
def mean(values):
    return stats.ratio(values, np.ones(len(values)))


def first_good(errors):
    stays_good = errors[::-1].cummax()[::-1] < GOAL
    return stays_good.idxmax()


cell = ["noise", "branches", "evict"]
errors = pd.DataFrame(
    dict(zip([*cell, "capacity"], key, strict=True)) | stats.columns("error", mean(part))
    for key, part in study.query("evict != 'grow'").groupby([*cell, "capacity"]).total_variation
)
rows = []
for key, part in study.groupby(cell):
    if key[-1] == "grow":
        slots, reached = mean(part.peak), mean(part.total_variation).value
    else:
        curve = errors.groupby(cell).get_group(key).set_index("capacity")
        need, low, high = (first_good(curve[f"error{e}"].fillna(curve.error)) for e in stats.ENDS)
        low = max((c for c in CAPACITIES if c < low), default=0) + 1  # none between was tried
        slots, reached = (need, low, high), curve.error[need]
    rows.append((*key, *slots, reached))
needed = pd.DataFrame(rows, columns=[*cell, "slots", "slots_low", "slots_high", "total_variation"])
shown = needed.pivot(index=["noise", "branches"], columns="evict", values="slots").round()
report.table("support_branching_slots", needed, show=shown)


# %%
@style.applied()
def by_noise(rows, x, y, level, title, **scales):
    looks = {"heaviest": ("heaviest", style.BLUE), "resample": ("resample", style.ORANGE)}
    looks["grow"] = ("grow (mean peak)", style.GREEN)
    panels = style.panels(2, sharey=True)
    for ax, (noise, own) in zip(panels, rows.groupby("noise"), strict=True):
        plots.curves(own, x, y, "evict", looks=looks, ax=ax)
        ax.axhline(level[0], color=style.GREY, linestyle=":", label=level[1])
        ax.set_title(f"{noise:.0%} of observations wrong" if noise else "Exact observations")
    for ax in panels:
        ax.set(yscale="log", **scales)
    ax.figure.suptitle(title)
    plots.legend(ax, 4)
    return ax


scales = {"xscale": "log", "ylim": (1e-3, 1.3), "xlabel": "slots S", "ylabel": "total variation"}
title, three_ways = "Error against slots, with three-way splits", errors.query("branches == 3")
report.figure(
    "support_branching_variation",
    by_noise(three_ways, "capacity", "error", (GOAL, "the goal"), title, **scales),
    alt="Total variation against slots, on log axes, for keeping the heaviest and for resampling.",
)
scales = {"xticks": [1, 2, 3, 5], "xlabel": "branches of a split", "ylabel": "slots needed"}
title = "Slots needed as splits get wider"
report.figure(
    "support_branching_slots",
    by_noise(needed, "branches", "slots", (modulus**2, "p², a dense filter"), title, **scales),
    alt="Slots needed against the branches of a split. All three rules climb toward p squared, "
    "the growing memory least.",
)

# %% [markdown]
# A fixed memory must be sized for the worst programs, while a growing one pays for each program's
# own peak. Resampling keeps the belief unbiased, but rounds each weight to a multiple of $1/S$.
#
# ## A step of your own
#
# A step may be any function of the two registers. The paper's steps never merge two pairs, which is
# why every start needs a slot of its own. Does it help a small memory if some steps do merge them?
# We add one step to the paper's eight, and compare. Tripling merges nothing, and halving does.


# %%
def triple(a, b):
    return 3 * a, b


def halve(a, b):
    return a // 2, b // 2


long = replace(main, capacities=small, lengths=[24], budgets=[24], queries=["A"])
sweeps = {step.__name__: support.sweep(long, steps=[step]) for step in (triple, halve)}
ends = pd.concat({name: support.at_full_budget(rows) for name, rows in sweeps.items()})
ends = ends.rename_axis(["added_step", None]).reset_index("added_step")
ends = tables.with_intervals(ends, ["added_step", "slot_capacity"], ["belief_mass", "exact_rate"])
report.table("support_own_steps", ends.reset_index(drop=True), show=stats.readable(ends, ".0%"))

# %% [markdown]
# At the paper's values, halving helps a little, and its intervals overlap those of tripling. A
# merged pair saves a slot, but a memory that forgot most starts still runs empty. An eviction rule
# can be a function too, as the manual shows.
#
# The summary draws the share of exact beliefs against the slots.

# %%
points = curves.query("length == 24 and init_strategy != 'random'")
names = {"slot_capacity": "memory", "exact_rate": "accuracy"}
points = points.rename(columns=names | {"exact_rate_low": "low", "exact_rate_high": "high"})
points["series"] = points.init_strategy.map({"stride": "the paper's start", "lazy": "a lazy start"})
title = "A lazy start is exact with far fewer slots"
report.tradeoff(points, title, f"slots, for {modulus} starting values", "programs tracked exactly")

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# How many slots does the lazy start need when $p$ is a power of two? Each cell is the share of
# programs that end with the exact belief.
#
# ```python
# lazy = support.sweep(modulus=16, observe_mod=5, capacities=range(3, 17), init_strategy="lazy")
# support.by_length(lazy, "exact_rate").round(3)
# ```
