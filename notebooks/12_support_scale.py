# %% [markdown]
# # The same threshold at p = 97
#
# **The question.** At $p = 31$, only a slot for each starting value ($S = p$) was exact. Is that
# special to a small modulus?
#
# **The answer.** No. With ten times as many pairs, two thirds of the slots still leak on long
# programs, and $S = p$ is still exact. Observations here are modulo 7.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
modulus = 97  # p: each register takes this many values
capacities = [16, 32, 64, 97]  # S: the numbers of slots to compare; p itself is always among them
observe_prob = 0.3  # the share of a program's steps that are observations
seed = 71  # draws the random programs

# %%
from dataclasses import replace

from memfront import report, support
from memfront.support import tables

run = report.start("12_support_scale", profile, out)
slots = sorted({min(capacity, modulus) for capacity in capacities} | {modulus})
varied = {"modulus": modulus, "capacities": slots, "observe_prob": observe_prob, "seed": seed}
phase = replace(support.PHASES["scale"], **varied)
paper = report.published("support_cells").query("phase == 'scale'")
paper = paper if report.as_published() else None

# %%
results = support.sweep(phase)
rows = support.at_full_budget(results)
keys = ["slot_capacity", "length"]

# %% [markdown]
# ## Query mass
#
# The probability given to answers that are really possible, for programs of $L$ steps. Hollow
# markers are the paper's values, and bands are our 95% intervals over programs.

# %%
shown = support.by_length(results, "query_mass")
shown["empty at the longest"] = support.by_length(results, "empty_rate").iloc[:, -1]
full = tables.with_intervals(rows, keys, ["query_mass", "empty_rate"])
report.table("support_scale_query_mass", full, ".1%", show=shown)
report.figure(
    "support_scale_query_mass",
    support.plots.by_length(rows, "query_mass", paper, tables.exact_title(rows)),
    alt="Query mass against program length for each memory. Only p slots stay at 100%.",
)

# %% [markdown]
# ## Belief mass and empty memories
#
# Belief mass asks the same of the whole pair. The two masses differ only when the memory is empty
# and guesses. A guess is right less often among 97 answers than among 31, so they lie closer
# together than in the [main phase](11_support_main.ipynb).

# %%
full = tables.with_intervals(rows, keys, ["belief_mass"])
shown = support.by_length(results, "belief_mass")
report.table("support_scale_belief_mass", full, ".1%", show=shown)
report.figure(
    "support_scale_belief_mass",
    support.plots.by_length(rows, "belief_mass", paper),
    alt="Belief mass against program length. It falls for every capacity below p.",
)

# %%
report.figure(
    "support_scale_empty_rate",
    support.plots.by_length(rows, "empty_rate", paper),
    alt="The empty-slot rate against program length. It rises for capacities below p.",
)
report.figure(
    "support_scale_capacity",
    support.plots.by_capacity(rows, "query_mass", paper),
    alt="Query mass against the number of slots on the longest programs, rising to 100% at p.",
)

# %% [markdown]
# ## What the paper says of these tables
#
# Its text makes five statements about them, and here each is measured.

# %%
report.table("support_scale_statements", tables.statements(results))

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Nothing here grows with $p^2$, so go much further. What share of the slots does a large modulus
# need on long programs?
#
# ```python
# large = support.sweep(support.PHASES["scale"], modulus=1009, capacities=[100, 500, 1009])
# support.plots.by_length(support.at_full_budget(large), "query_mass");
# ```
