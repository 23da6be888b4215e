# %% [markdown]
# # The main result: 31 values need 31 slots
#
# **The question.** Does half the memory give half the accuracy?
#
# **The answer.** No: it gives nearly all of it on short programs, and less with every step,
# because a deleted slot never comes back. Only a memory with a slot for each of the $p$ starting
# values, $S = p$, is exact at every length.
# [The first notebook](10_support_task.ipynb) explains the task.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 71

# %%
from memfront import report, support
from memfront.support import tables

run = report.start("11_support_main", profile, out)

# %% [markdown]
# ## The experiment
#
# Here $p = 31$, observations are modulo 5, and three steps in ten observe. Every memory is given
# the same random programs. One of them, in 16 slots, shows what is being averaged: the belief mass
# stays at 100% while any slot survives, and collapses when the last one goes.

# %%
example = support.parse("B=B+A; A%5=3; A=A-7; A=A+B; B%5=4; A%5=0", modulus=31, offset=4)
columns = ["operation", "possible", "slots", "belief_mass"]
report.table("support_main_example", support.trace(example, 16).table()[columns], ".1%")

# %%
phase = support.PHASES["main"]
paper = report.published("support_cells").query("phase == 'main'")
results = support.sweep(phase, seed=seed)
rows = support.at_full_budget(results)
keys = ["slot_capacity", "length"]

# %% [markdown]
# ## Query mass
#
# The probability given to answers that are really possible. Hollow markers are the paper's values,
# and bands are our 95% intervals over programs.

# %%
shown = support.by_length(results, "query_mass")
shown["empty at the longest"] = support.by_length(results, "empty_rate").iloc[:, -1]
full = tables.with_intervals(rows, keys, ["query_mass", "empty_rate"])
report.table("support_main_query_mass", full, ".1%", show=shown)

# %%
report.figure(
    "support_main_query_mass",
    support.plots.by_length(rows, "query_mass", paper, tables.exact_title(rows)),
    alt="Query mass against program length for 4, 8, 16 and 31 slots. Only 31 stays at 100%, and "
    "the paper's values lie on our curves.",
    key=True,
)

# %% [markdown]
# ## Belief mass, and why it falls
#
# Belief mass is stricter: the whole pair must be possible. A slot that survives is always right,
# so a program scores 1 unless it has emptied the memory. It then scores $T/p^2$, where $T$ pairs
# are still possible. The next two figures are therefore almost mirror images.

# %%
full = tables.with_intervals(rows, keys, ["belief_mass"])
shown = support.by_length(results, "belief_mass")
report.table("support_main_belief_mass", full, ".1%", show=shown)

# %%
report.figure(
    "support_main_belief_mass",
    support.plots.by_length(rows, "belief_mass", paper),
    alt="Belief mass against program length at p = 31. It falls for every capacity below 31.",
)
report.figure(
    "support_main_empty_rate",
    support.plots.by_length(rows, "empty_rate", paper),
    alt="The empty-slot rate against program length at p = 31. It rises for capacities below 31.",
)
report.figure(
    "support_main_capacity",
    support.plots.by_capacity(rows, "query_mass", paper),
    alt="Query mass against the number of slots on the longest programs, rising to 100% at 31.",
)

# %% [markdown]
# ## In proportion to what?
#
# The paper says that performance degrades "in proportion to lost support", and reads that loss off
# the empty-slot rate. In that sense it must hold, by the argument above. The loss is not in
# proportion to the slots that are missing: that ratio changes with both $S$ and $L$.

# %%
small = rows[rows.slot_capacity < rows.modulus]
lost = 1 - small.belief_mass
losses = small[keys].assign(
    mass_lost=lost,
    over_empty_rate=lost / small.empty_rate,
    over_share_of_slots_missing=lost / (1 - small.slot_capacity / small.modulus),
)
report.table("support_main_loss", losses, ".3f")

# %% [markdown]
# ## The threshold in $K$
#
# A budget $K$ runs only the first $K$ steps, and is scored against the end of the whole program.
# So even a full memory is wrong until $K$ reaches the length $L$, and exact from then on.

# %%
budgets = tables.over_queries(results).query("slot_capacity == modulus")
full = tables.with_intervals(budgets, ["length", "k"], ["query_mass"])
shown = budgets.pivot(index="length", columns="k", values="query_mass").add_prefix("K=")
report.table("support_main_budget", full, ".1%", show=shown)
exact_once_finished = bool(((budgets.query_mass == 1) == (budgets.k >= budgets.length)).all())
title = "A full memory is exact once K reaches L" if exact_once_finished else None
report.figure(
    "support_main_budget",
    support.plots.by_budget(budgets, "query_mass", title),
    alt="Query mass against budget for five lengths. Each curve jumps to 100% at its length.",
)

# %% [markdown]
# ## The claims

# %%
same_sample = seed == phase.seed
cells = tables.cells(rows, paper, same_sample)
cells["support.main.half"] = cells["support.main.query_mass.s16.l24"]
cells["support.main.third"] = cells["support.main.empty_rate.s16.l24"]
for claim, measured in cells.items():
    table = "support_main_belief_mass" if "belief" in claim else "support_main_query_mass"
    report.claim(claim, measured, replication=not same_sample, evidence=table)
for name, (measured, metric) in tables.statements(results).items():
    report.claim(f"support.main.{name}", measured, evidence=f"support_main_{metric}")
report.claim("support.main.budget", exact_once_finished, evidence="support_main_budget")
report.claim(
    "support.main.proportional",
    losses.over_empty_rate.min(),
    by_construction=True,
    evidence="support_main_loss",
    note="It is not in proportion to the share of slots that are missing.",
)
report.finish()

# %% [markdown]
# ## Try this
#
# Change `seed` and run all cells, to see how much of each digit is luck. Or make observations
# rare: do small memories last longer?
#
# ```python
# rare = support.sweep(support.PHASES["main"], observe_prob=0.1)
# support.by_length(rare, "query_mass").round(3)
# ```
