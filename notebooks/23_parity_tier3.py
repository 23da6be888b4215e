# %% [markdown]
# # Tier 3: recovering the secret itself
#
# **The question.** A secret picks $k$ of a row's $n$ bits, and the row's label is their parity. A
# program, or *circuit*, gets $m$ labelled rows, and pays energy for each read of its memory
# ([the first notebook](20_parity_machine.ipynb) sets this out). In tier 3, $n = 32$, $k = 5$ and
# $m = 18$. The program must name the secret, in at most two million lines. Which method is
# cheapest?
#
# **The answer.** On a small problem, trying every candidate was cheapest. Here it is not. Among the
# paper's circuits, solving the rows as equations on a guess of the columns is cheapest for finding
# a few secrets. A scan of all the equations' solutions is cheapest for the rest, and trying every
# candidate is cheapest nowhere. But the limit on lines is not as the paper says. With several bits
# packed into each byte of memory, trying every candidate does fit in two million lines, and it
# costs less than the paper's scan.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 32  # the columns of a row
k = 5  # how many of them are secret
key = "mask-dev"  # draws the suite of instances; this one draws the paper's

# %%
import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.benchmark import ranks
from memfront.parity.benchmark.leaderboard import least_energy

run = report.start("23_parity_tier3", profile, out)
task = parity.TASKS["tier3"].at(n, k, key)
m = task.spec.m_train

# %% [markdown]
# ## Test rows add nothing
#
# An *instance* is one secret with its $m$ rows, and the paper's *suite* has eight instances for
# each of 128 secrets. The *recovery* is the share of instances whose secret is found. A circuit
# either finds the secret or guesses, so its accuracy on labels should be $(1 + \text{recovery})/2$.
# That is why tier 3 has no test rows. We check it on tier 2, which has them.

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
names = [*map(str, range(12)), "label"]
title = "After elimination, each coloured pivot column has a single 1"
marked = [column in pivots.values() for column in range(13)]
picture = parity.plots.bits(system[list(pivots)], names, marked, title)
report.figure("parity_eliminated", picture, alt="Eight rows of bits and their labels, reduced.")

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
# either the new vector or what it already had. The class `SolutionSpace` writes those instructions
# with the builder `b`. Its cells `current` hold $w$, `basis` the vectors $b_j$, and `mask` the best
# answer so far. One step is `add`, and then `capture`, which calls the other two.

# %%
space = parity.circuits.SolutionSpace
report.source(space.add, space.weigh, space.keep, space.capture)

# %% [markdown]
# ## The frontier
#
# Each family of circuits has one setting. The scan takes $s$ steps, and `enum` tries the first $q$
# candidates. Information-set decoding (`isd`) solves the equations on $T$ guesses of the columns.
# The grey line, $E^*(A)$, is the least energy of any of these circuits whose recovery is at least
# $A$. The intervals are wide because all eight instances of a secret tend to succeed or fail
# together.

# %%
points = parity.sweep(task)
columns = ["family", "setting", "instructions", "energy", "accuracy", "low", "high"]
shown = points[columns].rename(columns={"accuracy": "recovery"})
report.table("parity_tier3", points, dict.fromkeys(shown.columns[-3:], ".1%"), show=shown)

# %%
furthest = points.family[points.accuracy.idxmax()]
title = f"Of the paper's families at n = {n}, {furthest} finds the most secrets"
published = survey.of_task(report.published("parity_points"), "tier3")
published = published if report.as_published() else None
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
as_expected = f"instances_with_{n - m}_free_columns"
freedom = {as_expected: (free.sum(1) == n - m).mean()}
freedom["mean_secret_columns_among_them"] = (dev.targets * free).sum(1).mean()
report.table("parity_tier3_free", pd.DataFrame([freedom]), {as_expected: ".1%"})

# %% [markdown]
# ## Enumeration against the cap
#
# With one bit in a cell, enumeration gets through a small share of the candidates. The paper puts
# a packed version at twice the cap, and calls that the margin to watch. Ours packs a column into
# three cells, and shares the sum of the first four columns between candidates, so that each further
# candidate takes three XORs, two ORs and a select. That is a better algorithm than the one that
# the paper counted, so its count may well be right. But the cap does not keep enumeration out.

# %%
plain = points.query("family == 'enum'")
each = np.diff([parity.build("enum", task, q).instructions for q in (1, 2)])[0]
rows = [("one bit in a cell, extrapolated", each * task.spec.candidates, np.nan)]
packed = parity.score(cache.call(parity.build, "certain", task), task)
rows.append(("packed, built and run", packed.instructions, packed.accuracy))
margins = pd.DataFrame(rows, columns=["all_candidates", "instructions", "recovery"])
margins["times_the_cap"] = margins.instructions / task.cap
report.table("parity_tier3_margins", margins, {"recovery": ".1%", "times_the_cap": ".2f"})
print(f"The packed circuit's energy is {packed.energy:,}.")

# %% [markdown]
# Packing shortens the scan's steps too, by more than the paper expects. These are two of
# [our own circuits](27_parity_records.ipynb), at the paper's size. They differ only in how many
# solutions they visit.

# %%
visited = pd.Series([100, 300], name="solutions_visited")
designs = [parity.Point("record", parity.Design(states=count), steps=0) for count in visited]
lengths = pd.concat([visited, parity.sweep("tier3", designs).instructions], axis="columns")
lengths["for_each_further_one"] = lengths.instructions.diff() / visited.diff()
report.table("parity_tier3_packed_step", lengths)

# %% [markdown]
# ## What the paper says of this tier
#
# These statements of its text follow from the tables above.

# %%
scan, others = points.query("family == 'scan'"), points.query("family != 'enum'")
steps = scan.setting.str[2:].astype(int).to_numpy()
straight = np.interp(steps, steps[[0, -1]], scan.accuracy.iloc[[0, -1]])
rivals = [least_energy(others, accuracy) for accuracy in plain.accuracy]
statements = {
    "accuracy less (1 + recovery) / 2": accuracy - expected["accuracy_expected"],
    "the longest scan's share of the cap": (scan.instructions.max() + 2) / task.cap,
    "the scan's first steps gain most": (scan.accuracy >= straight).all(),
    "plain enumeration is never the cheapest": (plain.energy > rivals).all(),
}
report.table("parity_tier3_statements", statements)

# %% [markdown]
# ## What this notebook checked

# %%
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
