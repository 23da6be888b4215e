# %% [markdown]
# # The main result: 31 values need 31 slots
#
# **The question.** Does half the memory give half the accuracy?
#
# **The answer.** No: it gives nearly all of it on short programs, and less with every step,
# because a deleted slot never comes back. Only $S = p$ is exact at every length. Here $p = 31$,
# observations are modulo 5, and three steps in ten observe.
# [The first notebook](10_support_task.ipynb) explains the task.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 71

# %%
from memfront import report, support
from memfront.support import tables

run = report.start("11_support_main", profile, out)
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
    support.plots.by_length(rows, "query_mass", paper, "At p = 31, only 31 slots stay exact"),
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
    support.plots.by_length(rows, "belief_mass", paper, "Belief mass falls as query mass does"),
    alt="Belief mass against program length at p = 31. It falls for every capacity below 31.",
)
report.figure(
    "support_main_empty_rate",
    support.plots.by_length(rows, "empty_rate", paper, "Longer programs empty more memories"),
    alt="The empty-slot rate against program length at p = 31. It rises for capacities below 31.",
)
report.figure(
    "support_main_capacity",
    support.plots.by_capacity(rows, "query_mass", paper, "Query mass reaches 100% only at S = p"),
    alt="Query mass against the number of slots on the longest programs, rising to 100% at 31.",
)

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
report.figure(
    "support_main_budget",
    support.plots.by_budget(budgets, "query_mass", "A full memory is exact once K reaches L"),
    alt="Query mass against budget for five lengths. Each curve jumps to 100% at its length.",
)

# %% [markdown]
# ## The claims

# %%
same_sample = seed == phase.seed
for claim, measured in tables.cells(rows, paper, same_sample).items():
    report.claim(claim, measured, own_setup=same_sample)
for name, measured in tables.statements(results).items():
    report.claim(f"support.main.{name}", measured)

for name, metric in {"half": "query_mass", "third": "empty_rate"}.items():
    measured = tables.estimate(rows, metric, slot_capacity=16, length=24)
    measured = measured if same_sample else tables.replication(measured)
    report.claim(f"support.main.{name}", measured, own_setup=same_sample)
exact_once_finished = (budgets.query_mass == 1) == (budgets.k >= budgets.length)
report.claim("support.main.budget", bool(exact_once_finished.all()))
report.finish()

# %% [markdown]
# **Try it.** Change `seed` to see how much of each digit is luck. Or ask for your own sweep:
# `support.sweep(phase, capacities=range(1, 32), observe_prob=0.1)`.
