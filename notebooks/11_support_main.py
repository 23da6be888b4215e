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
modulus = 31  # p: each register takes this many values
capacities = [4, 8, 16, 31]  # S: the numbers of slots to compare; p itself is always among them
observe_prob = 0.3  # the share of a program's steps that are observations
seed = 71  # draws the random programs

# %%
from dataclasses import replace

from memfront import report, support
from memfront.support import tables

run = report.start("11_support_main", profile, out)
slots = sorted({min(capacity, modulus) for capacity in capacities} | {modulus})
varied = {"modulus": modulus, "capacities": slots, "observe_prob": observe_prob, "seed": seed}
phase = replace(support.PHASES["main"], **varied)
paper = report.published("support_cells").query("phase == 'main'")
paper = paper if report.as_published() else None

# %% [markdown]
# ## The experiment
#
# In the paper $p = 31$, observations are modulo 5, and three steps in ten observe. Every memory is
# given the same random programs. One program, in about $p/2$ slots, shows what is being averaged:
# the belief mass stays at 100% while any slot survives, and collapses when the last one goes.

# %%
example = support.parse("B=B+A; A%5=3; A=A-7; A=A+B; B%5=4; A%5=0", modulus=31, offset=4)
example = example if modulus == 31 else support.random_program(phase, 6)
followed = support.trace(example, (modulus + 1) // 2).table()
columns = ["operation", "possible", "slots", "belief_mass"]
report.table("support_main_example", followed[columns], ".1%")

# %%
results = support.sweep(phase)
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
    alt="Query mass against program length for each memory. Only p slots stay at 100%.",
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
    alt="Belief mass against program length. It falls for every capacity below p.",
)
report.figure(
    "support_main_empty_rate",
    support.plots.by_length(rows, "empty_rate", paper),
    alt="The empty-slot rate against program length. It rises for capacities below p.",
)
report.figure(
    "support_main_capacity",
    support.plots.by_capacity(rows, "query_mass", paper),
    alt="Query mass against the number of slots on the longest programs, rising to 100% at p.",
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
# ## What the paper says of these tables
#
# Its text makes seven statements about them, and here each is measured.

# %%
statements = tables.statements(results)
statements["a full memory is exact just when K reaches L"] = exact_once_finished
statements["the least mass lost, over the empty-slot rate"] = losses.over_empty_rate.min()
report.table("support_main_statements", statements)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Change `seed` and run all cells, to see how much of each digit is luck. Or make observations
# rare, here or with the parameter `observe_prob`. Do small memories last longer?
#
# ```python
# rare = support.sweep(support.PHASES["main"], observe_prob=0.1)
# support.by_length(rare, "query_mass").round(3)
# ```
