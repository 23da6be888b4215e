# %% [markdown]
# # The same threshold at p = 97
#
# **The question.** Is $S = p$ special to a small modulus?
#
# **The answer.** No. With ten times as many pairs, two thirds of the slots still leak on long
# programs, and $S = p$ is still exact. Observations here are modulo 7.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 71

# %%
from memfront import report, support
from memfront.support import tables

run = report.start("12_support_scale", profile, out)
phase = support.PHASES["scale"]
paper = report.published("support_cells").query("phase == 'scale'")

results = support.sweep(phase, seed=seed)
rows = support.at_full_budget(results)
keys = ["slot_capacity", "length"]

# %% [markdown]
# ## Query mass
#
# Hollow markers are the paper's values, and bands are our 95% intervals over programs.

# %%
shown = support.by_length(results, "query_mass")
shown["empty at the longest"] = support.by_length(results, "empty_rate").iloc[:, -1]
full = tables.with_intervals(rows, keys, ["query_mass", "empty_rate"])
report.table("support_scale_query_mass", full, ".1%", show=shown)
report.figure(
    "support_scale_query_mass",
    support.plots.by_length(rows, "query_mass", paper, "At p = 97, only 97 slots stay exact"),
    alt="Query mass against program length for 16, 32, 64 and 97 slots. Only 97 stays at 100%.",
)

# %% [markdown]
# ## Belief mass and empty memories
#
# A blind guess is right less often among 97 answers than among 31, so the two masses lie closer
# together than in the [main phase](11_support_main.ipynb).

# %%
full = tables.with_intervals(rows, keys, ["belief_mass"])
shown = support.by_length(results, "belief_mass")
report.table("support_scale_belief_mass", full, ".1%", show=shown)
report.figure(
    "support_scale_belief_mass",
    support.plots.by_length(rows, "belief_mass", paper, "Belief mass tracks query mass at p = 97"),
    alt="Belief mass against program length at p = 97. It falls for every capacity below 97.",
)

# %%
report.figure(
    "support_scale_empty_rate",
    support.plots.by_length(rows, "empty_rate", paper, "Even 64 of 97 slots can run out"),
    alt="The empty-slot rate against program length at p = 97. It rises for capacities below 97.",
)
report.figure(
    "support_scale_capacity",
    support.plots.by_capacity(
        rows, "query_mass", paper, "The last third of the slots still counts"
    ),
    alt="Query mass against the number of slots on the longest programs, rising to 100% at 97.",
)

# %% [markdown]
# ## The claims

# %%
same_sample = seed == phase.seed
for claim, measured in tables.cells(rows, paper, same_sample).items():
    report.claim(claim, measured, own_setup=same_sample)
for name, measured in tables.statements(results).items():
    report.claim(f"support.scale.{name}", measured)

measured = tables.estimate(rows, "query_mass", slot_capacity=64, length=24)
measured = measured if same_sample else tables.replication(measured)
report.claim("support.scale.two_thirds", measured, own_setup=same_sample)
report.finish()

# %% [markdown]
# **Try it.** Nothing here grows with $p^2$, so go much further:
# `support.sweep(phase, modulus=10007, capacities=[1000, 10007], lengths=[24])`. Then read
# [what these numbers hide](13_support_limits.ipynb).
