# %% [markdown]
# # Why are these circuits so long?
#
# Gaussian elimination is ten lines of code. Why does it take a hundred thousand instructions here?
# Because the machine has no loops, no branches and no indexing. Every iteration is written out,
# every decision computes both outcomes, and reading row $r$ means reading every row. The more an
# algorithm depends on its data, the more it is stretched.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from memfront import parity, report
from memfront.core import cache
from memfront.parity import studies

run = report.start("24_parity_length", profile, out)
n, k, m, _ = parity.TASKS["tier3"].spec

# %% [markdown]
# ## The full scan, by phase

# %%
scan = parity.build("scan", "tier3")
phases = parity.energy_profile(scan)
report.table("parity_scan_phases", phases, {"share": ".1%"})

# %% [markdown]
# Those counts give the price of each missing feature. A pivot search runs for each of $n$ columns
# over $m$ rows. Fetching the pivot row reads $n + 1$ entries, each through a chain of $m$ compares
# and selects.

# %%
length = phases.set_index("phase").instructions
overheads = cache.call(studies.overheads)
step = overheads.instructions[1]
report.claim(
    "parity_length_elimination", length[["find pivot", "fetch pivot row", "add rows"]].sum()
)
report.claim("parity_length_pivot", length["find pivot"] / (n * m))
report.claim("parity_length_read", length["fetch pivot row"] / (n * (n + 1)))
report.claim("parity_length_basis", length["extract basis"])
report.claim("parity_length_step", step)
report.claim("parity_length_steps", (scan.instructions - overheads.instructions[3]) / step)

# %% [markdown]
# ## The overhead factors
#
# Set each count against the bit operations of an ordinary machine. The instructions are measured.
# The bit operations are a convention: we chose formulas that give the totals in the authors'
# companion analysis, and another way of counting would scale the factors.

# %%
report.table("parity_overheads", overheads, {"overhead": ".1f"})
for name, factor in zip(("enum", "step", "isd", "reads"), overheads.overhead, strict=True):
    report.claim(f"parity_overhead_{name}", factor)

# %% [markdown]
# ## Run times
#
# Scoring has three stages: draw the suite, parse the text, and run it. The engine applies each
# instruction to hundreds of instances at once, so time follows the length of the circuit. The
# figures are CPU seconds on the dev suite.

# %%
texts = {"ISD, T=1": parity.build("isd", "tier3").text()}
texts["scan, s=0"] = parity.build("scan", "tier3", 0).text()
if not run.smoke:
    texts["full scan"] = scan.text()
report.timings("parity_run_times", studies.run_times(texts), ".3f")

# %% [markdown]
# ## Claims
#
# Try it: `parity.energy_profile(scan, "opcode")` shows how much of the energy goes to `select`.

# %%
report.finish()
