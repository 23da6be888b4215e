# %% [markdown]
# # Why are these circuits so long?
#
# **The question.** Gaussian elimination is ten lines of code. Why does it take a hundred thousand
# instructions here?
#
# **The answer.** The machine has no loops, no branches and no indexing. Every iteration is written
# out, every decision computes both outcomes, and reading row $r$ means reading every row. The more
# an algorithm depends on its data, the more it is stretched.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 32  # the columns of a row
k = 5  # how many of them are secret

# %%
import time

import numpy as np
import pandas as pd

from memfront import parity, report

run = report.start("24_parity_length", profile, out)
task = parity.TASKS["tier3"].at(n, k)
m = task.spec.m_train

# %% [markdown]
# ## One read, by hand
#
# In Python, `column[r]` is one step. A circuit knows $r$ only at run time, so it must compare $r$
# with every row's number and select the entry that matches. That is two instructions a row, and
# here one more to write the row's number.

# %%
b = parity.Builder()
r, column, entry = b.cell("r"), b.cells("column", 3), b.constant(0)
for number, candidate in enumerate(column):
    b.select(entry, r == number, candidate, entry)
read = b.finish([r, *column], [entry])
print(read.text())
print("Entry 1 of [7, 8, 9] is", parity.run(read, [[1, 7, 8, 9]]).item())

# %% [markdown]
# ## The full scan, by phase

# %%
scan = parity.build("scan", task)
phases = parity.energy_profile(scan)
report.table("parity_scan_phases", phases, {"share": ".1%"})

# %% [markdown]
# Those counts give the price of each missing feature. A pivot search runs for each of $n$ columns
# over $m$ rows. Fetching the pivot row reads $n + 1$ entries, each through a chain like the one
# above.


# %%
def one_more(family):
    """The instructions that one more candidate, restart or step adds."""
    one, two = (parity.build(family, task, knob).instructions for knob in (1, 2))
    return two - one


length = phases.set_index("phase").instructions
step, before_the_walk = one_more("scan"), parity.build("scan", task, 0).instructions
counts = {
    "instructions of elimination": length[["find pivot", "fetch pivot row", "add rows"]].sum(),
    "to consider one row as a pivot": length["find pivot"] / (n * m),
    "to read one entry of a chosen row": length["fetch pivot row"] / (n * (n + 1)),
    "to extract the basis": length["extract basis"],
    "for one Gray step": step,
    "Gray steps in the full scan": (scan.instructions - before_the_walk) / step,
}
report.table("parity_lengths", pd.DataFrame(counts.items(), columns=["count", "measured"]))

# %% [markdown]
# ## The overhead factors
#
# The paper divides each count by the bit operations of an ordinary machine, and leaves the count of
# those to a companion page. We chose the formulas below because they give that page's totals. So
# the match confirms nothing, and these four claims stay undecided.

# %%
overheads = pd.DataFrame(
    [
        ("one candidate", one_more("enum"), "m(k + 1)", m * (k + 1)),
        ("one Gray step", step, "n + 3", n + 3),
        ("one ISD restart", one_more("isd"), "m²(m + 1) + m²", m * m * (m + 2)),
        ("elimination and basis", before_the_walk, "m²(n + 1) + mn", m * m * (n + 1) + m * n),
    ],
    columns=["work", "instructions", "counted_as", "bit_operations"],
)
overheads["overhead"] = overheads.instructions / overheads.bit_operations
report.table("parity_overheads", overheads, {"overhead": ".1f"})

# %% [markdown]
# ## Run times
#
# The paper gives two rules for its own scorer on its own laptop: time is a fixed amount for each
# instruction, and doubling the suite is close to free. We have neither, so we check that the rules
# follow from the times that it reports. Take the drawing of the suite and the compiling off its two
# whole runs, and interpolate its cost of an instruction to 2,048 instances. This shows only that
# the paper agrees with itself, so the two claims stay undecided.

# %%
theirs = report.published("parity_times").set_index("quantity").value
their_scan = scan if report.as_published() else parity.build("scan", "tier3")
their_isd = parity.build("isd", "tier2", 6)
runs = pd.Series({"isd": their_isd.instructions, "scan": their_scan.instructions})
seconds = theirs["seconds_to_adjudicate_" + runs.index].to_numpy() - theirs.seconds_for_final_suite
microseconds = 1e6 * seconds / runs - theirs.microseconds_to_compile
by_size = theirs[["microseconds_at_1024", "microseconds_at_16384"]]
doubling = np.interp(2048, [1024, 16384], by_size) / theirs.microseconds_at_1024
implied = {f"microseconds to run one instruction of {name}": x for name, x in microseconds.items()}
implied["time to run 2,048 instances, over that for 1,024"] = doubling
report.table(
    "parity_time_rules", pd.DataFrame(implied.items(), columns=["implied", "value"]), ".2f"
)

# %% [markdown]
# Our own engine is compiled, so it has almost no fixed cost for an instruction, and its time to run
# does grow with the suite. These are CPU seconds on this machine.


# %%
def clocked(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


circuits = {"ISD, T=1": parity.build("isd", task), "scan, s=0": parity.build("scan", task, 0)}
circuits |= {} if run.smoke else {"full scan": scan}
inputs = parity.suite(task, final=True).inputs
parity.run(parity.parse(circuits["ISD, T=1"].text()), inputs[:1])  # loads the kernels
times = []
for name, circuit in circuits.items():
    parsed, to_parse = clocked(parity.parse, circuit.text())
    to_run = {f"run_{size}": clocked(parity.run, parsed, inputs[:size])[1] for size in (1024, 2048)}
    times.append(
        {"circuit": name, "instructions": circuit.instructions, "parse": to_parse} | to_run
    )
report.timings("parity_run_times", pd.DataFrame(times), ".3f")

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# How much of elimination's energy goes to `select` and `cmp`, which only stand in for branches and
# indexing?
#
# ```python
# parity.energy_profile(parity.build("scan", "tier3", 0), "opcode").round(3)
# ```
