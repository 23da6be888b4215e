# %% [markdown]
# # An optimiser for any circuit
#
# How much of the paper's energy is the algorithm, and how much is layout? Most of it is layout and
# repeated work. An optimiser that knows nothing about parity cuts every family several times over,
# and leaves its outputs exactly as they were.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey

run = report.start("26_parity_optimizer", profile, out)
steps = 0 if run.smoke else 3  # of local search; the command line takes more by default

# %% [markdown]
# ## What it does
#
# 1. **Forget addresses.** Every result becomes a value with a lifetime.
# 2. **Simplify.** Fold constants, reuse repeated results, drop dead code, and prefer forms that
#    read less, such as a product in place of a select.
# 3. **Schedule.** Try computing each value only when it is needed, and slide instructions about.
# 4. **Write constants again** just before each use, since writing is free.
# 5. **Place.** The $2r - 1$ cells at distance $r$ form a ring. A minimum-cost flow fills each ring
#    in turn with the values that are read most, among those whose lifetimes fit.
# 6. **Copy** a value inward while it is busy and outward while it waits, where that pays.
#
# It keeps a change only if the energy falls, and compares outputs before it returns.

# %%
before = parity.build("isd", "tier1", 2)
after = cache.call(parity.optimize, before, "tier1", steps)
before, after

# %%
trace = parity.plots.read_trace(before, "Before: most reads travel far")
report.figure("parity_reads_before", trace, alt="The distance of each read in an ISD circuit.")
trace = parity.plots.read_trace(after, "After: most reads come from the nearest rings")
report.figure("parity_reads_after", trace, alt="The distance of each read once it is optimised.")

# %% [markdown]
# ## The paper's families

# %%
point = parity.Point
settings = {
    "tier1": [point("try-each", 220), point("mask", 220), point("isd", 4), point("scan", 15)],
    "tier2": [point("isd", 1)],
    "tier3": [point("isd", 2), point("enum", 300), point("scan", 127), point("weight-scan", 2)],
}
if run.smoke:
    settings = {"tier1": settings["tier1"]}
gains = pd.concat({task: survey.optimizer_gains(task, s, steps) for task, s in settings.items()})
gains = gains.droplevel(1).rename_axis("task")
report.table("parity_optimizer", gains, {"gain": ".1f"})

# %%
statement = "The optimiser's smallest gain on the paper's families, as a factor of energy"
report.finding("parity_optimizer_gain", statement, gains.gain.min())

# %% [markdown]
# Try it on a file of your own: `memfront parity optimize FILE --task tier3 -o better.ir`.

# %%
report.finish()
