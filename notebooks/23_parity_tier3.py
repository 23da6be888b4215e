# %% [markdown]
# # Tier 3: recovering the secret itself
#
# **The question.** Drop the test rows, raise the cap to two million lines, and ask for the secret's
# mask. Which method is cheapest now?
#
# **The answer.** The order of tier 1 turns over. Information-set decoding (ISD) is cheapest for
# finding a few secrets, a scan of the solutions for the rest, and trying every candidate nowhere.
# One margin is not as the paper says: with several bits packed into each cell, trying every
# candidate does fit under the cap.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.benchmark import ranks
from memfront.parity.benchmark.leaderboard import least_energy

run = report.start("23_parity_tier3", profile, out)
task = parity.TASKS["tier3"]
n, k, m, _ = task.spec

# %% [markdown]
# ## Test rows add nothing
#
# The *recovery* is the share of instances whose secret is found. A circuit either finds the secret
# or guesses, so its accuracy on labels should be $(1 + \text{recovery})/2$. We check that on tier
# 2.

# %%
joint = parity.suite("tier2")
right = parity.run(parity.build("isd", "tier2", 2), joint.inputs) == joint.targets
accuracy, recovery = right.mean(), right.all(1).mean()
expected = {"recovery": recovery, "accuracy": accuracy, "accuracy_expected": (1 + recovery) / 2}
expected["recovery_by_guessing"] = 1 / task.spec.candidates
report.table("parity_tier3_joint", pd.DataFrame([expected]))

# %% [markdown]
# ## The Gray scan, by hand
#
# [Elimination](22_parity_tier2.ipynb) on all the columns gives one solution $s_0$, and leaves
# $n - m$ columns free. Each free column $j$ gives a vector $b_j$ that can be added to a solution
# without spoiling it. So the solutions are
#
# $$w = s_0 \oplus \bigoplus_j a_j b_j, \qquad a_j \in \{0, 1\},$$
#
# and the one with exactly $k$ ones is the secret. A *Gray code* runs through all choices of $a$
# while changing one $a_j$ at a time, so each step costs a single vector addition.

# %%
report.source(parity.circuits.gray_walk)

# %% [markdown]
# Tier 1 has only 16 solutions, which fit on the screen. First eliminate: add rows to one another
# until each *pivot* column has a single 1. Row $i$ then says that its pivot's bit equals its label,
# plus the bits of the free columns in which it has a 1.

# %%
small, example = parity.suite("tier1"), 1000
inputs = small.inputs[example]
system = np.column_stack([inputs[:96].reshape(8, 12), inputs[96:104]])  # [rows | labels]
pivots = {}  # of each row
for column in range(12):
    offers = [row for row in range(8) if system[row, column] and row not in pivots]
    if offers:
        pivots[offers[0]] = column
        for other in set(np.flatnonzero(system[:, column])) - {offers[0]}:
            system[other] ^= system[offers[0]]
print(system[list(pivots)])

# %% [markdown]
# With every free bit at 0, each pivot's bit is its label: that is $s_0$. Turning on free column $j$
# flips the pivots whose rows have a 1 there: that is $b_j$. The circuit finds the same vectors.

# %%
rows, columns = list(pivots), list(pivots.values())
w = np.zeros(12, int)
w[columns] = system[rows, -1]
basis = []
for j in sorted(set(range(12)) - set(columns)):
    basis.append(np.eye(12, dtype=int)[j])
    basis[-1][columns] = system[rows, j]

cells = parity.watch(parity.build("scan", "tier1"), inputs, ["current", "basis"])
ready = cells[cells.phase == "gather basis"].iloc[0]
print("The circuit agrees:", (ready.current, ready.basis) == (tuple(w), tuple(np.ravel(basis))))

# %% [markdown]
# Now walk, adding one vector at each step.

# %%
visits = [("nothing", w)]
for (j,) in parity.circuits.gray_walk(len(basis)):
    w = w ^ basis[j]
    visits.append((f"b{j}", w))

print("The secret is", small.secrets[example].tolist())
walk = pd.DataFrame(
    {"step": step, "added": added, "columns": np.flatnonzero(w).tolist(), "ones": w.sum()}
    for step, (added, w) in enumerate(visits)
)
report.table("parity_gray_example", walk)

# %% [markdown]
# The circuit cannot stop when it meets the secret. At every step it counts the ones, and selects
# either the new vector or what it already had.

# %%
space = parity.circuits.SolutionSpace
report.source(space.add, space.weigh, space.keep, space.capture)

# %% [markdown]
# ## The frontier
#
# The scan's knob is its number of steps $s$, and `enum` tries the first $q$ candidates. The
# intervals are wide because all eight instances of a secret tend to succeed or fail together.

# %%
points = parity.sweep(task)
columns = ["family", "setting", "instructions", "energy", "accuracy", "low", "high"]
report.table("parity_tier3", points, dict.fromkeys(columns[-3:], ".1%"), show=points[columns])

# %%
past_half = " and ".join(points.family[points.accuracy > 0.5].unique())
title = f"At 32 bits, only the {past_half} gets past half the secrets"
published = survey.of_task(report.published("parity_points"), "tier3")
plot = parity.plots.frontier(points, title, published)
alt = "Energy against recovery for ISD, the scan and enumeration."
report.figure("parity_tier3", plot, alt=alt)

# %% [markdown]
# ## Why the first steps gain most
#
# The coefficients $a_j$ of the secret are its bits in the free columns, and few of those are 1. A
# walk from zero meets such vectors early.

# %%
dev = parity.suite(task)
free = ~ranks.pivot_columns(dev)
freedom = {"instances_with_14_free_columns": (free.sum(1) == n - m).mean()}
freedom["mean_secret_columns_among_them"] = (dev.targets * free).sum(1).mean()
report.table(
    "parity_tier3_free", pd.DataFrame([freedom]), {"instances_with_14_free_columns": ".1%"}
)

# %% [markdown]
# ## Enumeration against the cap
#
# With one bit in a cell, enumeration gets through a small share of the candidates. The paper puts
# a packed version at twice the cap, and calls that the margin to watch. Ours packs a column into
# three cells, and shares the sum of the first four columns between candidates, so that each further
# candidate takes three XORs, two ORs and a select. That is a better algorithm than the one that
# the paper counted, so its count may well be right. But the cap does not keep enumeration out.

# %%
at = points.set_index(["family", "setting"])
plain = at.loc["enum"]
each = plain.instructions.diff().iloc[-1] / (15000 - 1000)
margins = [("one bit in a cell, extrapolated", each * task.spec.candidates, np.nan)]
if not run.smoke:
    packed = parity.score(cache.call(parity.build, "certain", task), task)
    margins.append(("packed, built and run", packed.instructions, packed.accuracy))
margins = pd.DataFrame(margins, columns=["all_candidates", "instructions", "recovery"])
margins["times_the_cap"] = margins.instructions / task.cap
report.table("parity_tier3_margins", margins, {"recovery": ".1%", "times_the_cap": ".2f"})

# %% [markdown]
# Packing shortens the scan's steps too, by more than the paper expects. These are two of
# [our own circuits](27_parity_records.ipynb), which differ only in how many solutions they visit.

# %%
visited = pd.Series([100, 300], name="solutions_visited")
designs = [parity.Point("record", parity.Design(states=count), steps=0) for count in visited]
lengths = pd.concat([visited, parity.sweep(task, designs).instructions], axis="columns")
lengths["for_each_further_one"] = lengths.instructions.diff() / visited.diff()
report.table("parity_tier3_packed_step", lengths)

# %% [markdown]
# ## The claims

# %%
scan, full = at.loc["scan"], at.loc["scan", "s=16383"]
steps = np.array([point.knob for point in survey.PAPER["tier3"] if point.family == "scan"])
line = np.interp(steps, steps[[0, -1]], scan.accuracy.iloc[[0, -1]])
others = points[points.family != "enum"]
measured = {
    "parity_tier3_joint": {
        "parity_t3_joint": accuracy - expected["accuracy_expected"],
        "parity_t3_chance": expected["recovery_by_guessing"],
    },
    "parity_tier3": {
        "parity_t3_scan_start": scan.accuracy["s=0"],
        "parity_t3_scan_4095": scan.accuracy["s=4095"],
        "parity_t3_scan_full": (full.accuracy, full.low, full.high),
        "parity_t3_scan_instructions": full.instructions,
        "parity_t3_scan_energy": full.energy,
        "parity_t3_scan_cap": (full.instructions + 2) / task.cap,
        "parity_t3_concave": (scan.accuracy >= line).all(),
        "parity_t3_enum_recovery": plain.accuracy.max(),
        "parity_t3_enum_energy": plain.energy.max(),
        "parity_t3_enum_dominated": all(
            least_energy(others, point.accuracy) < point.energy for point in plain.itertuples()
        ),
    },
    "parity_tier3_free": {
        "parity_t3_null_space": freedom["instances_with_14_free_columns"],
        "parity_t3_coefficients": freedom["mean_secret_columns_among_them"],
    },
    "parity_tier3_margins": {"parity_t3_naive_margin": margins.times_the_cap[0]},
    "parity_tier3_packed_step": {"parity_t3_packed_step": lengths.for_each_further_one[1]},
}
rows = dict.fromkeys(["parity_t3_scan_full", "parity_t3_scan_energy"], at.index.get_loc(full.name))
for evidence, claims in measured.items():
    for claim, value in claims.items():
        report.claim(claim, value, evidence=evidence, row=rows.get(claim))

if run.smoke:
    report.not_run("parity_t3_packed_margin", "Needs a profile above smoke.")
else:
    note = (
        "Our packed circuit tries every candidate and fits under the cap. It shares sums between "
    )
    note += "candidates, so the paper's count for its own method may be right; its margin is not."
    margin = margins.times_the_cap[1]
    report.claim("parity_t3_packed_margin", margin, note=note, evidence="parity_tier3_margins")
report.finish()

# %% [markdown]
# ## Try this
#
# Since few $a_j$ are 1, visit the solutions with the fewest first. The family `weight-scan` does,
# up to a cap on their number. How does it compare with Gray order?
#
# ```python
# walks = [parity.Point("weight-scan", cap) for cap in (1, 2, 3)]
# walks += [parity.Point("scan", steps) for steps in (127, 511)]
# parity.plots.frontier(parity.sweep("tier3", walks), "Two orders of visiting the solutions");
# ```
