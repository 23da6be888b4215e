# %% [markdown]
# # Tier 2: where enumeration dies
#
# **The question.** With 5 secret columns out of 32 and a cap of 250,000 lines, what still works?
#
# **The answer.** Both kinds of brute force are priced out. The paper's best circuit solves the rows
# as equations on a guess of the columns, and reaches only a small advantage. Its figures hold. It
# leaves everything above them as an open problem, and one of the routes that it names does work: a
# partial run of its own scan fits under the cap.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 32  # the columns of a row
k = 5  # how many of them are secret; it must be odd
key = "scaled-dev"  # draws the suite of instances; this one draws the paper's

# %%
from math import comb

import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.circuits.frugal import frugal_scan

run = report.start("22_parity_tier2", profile, out)
task = parity.TASKS["tier2"].at(n, k, key)
_, _, m, m_test = task.spec

# %% [markdown]
# ## Two kinds of brute force
#
# One tries all $\binom{n}{k}$ candidates. The other treats the $m$ rows as equations in $n$
# unknown bits, and visits all $2^{n-m}$ of their solutions. The last column says how many times
# over each would fill the cap. The scan measured here notes only which step won, which is the
# shortest step that we know with one bit in a cell.

# %%
few, more = (parity.build("mask", task, q).instructions for q in (100, 200))
per_candidate = (more - few) / 100
scan = cache.call(frugal_scan, task.spec)
walk = parity.energy_profile(scan).set_index("phase").instructions["walk"]
brute = pd.DataFrame(
    {
        "method": ["every candidate", "every solution"],
        "items": [task.spec.candidates, 2 ** (n - m)],
        "instructions_each": [per_candidate, walk / 2 ** (n - m)],
    }
)
brute["instructions"] = brute["items"] * brute.instructions_each
report.table("parity_tier2_brute_force", brute.assign(caps=brute.instructions / task.cap))

# %% [markdown]
# ## Elimination, by hand
#
# The mask $s$ solves $Xs = y$, where addition is XOR. Adding one row to another keeps the
# solutions. So for each column, pick an unused row with a 1 there, the *pivot*, and add it to every
# other row with a 1 there. A column with no such row is *free*. If free columns are set to 0, each
# pivot row's label is the value of its column.


# %%
def solve(rows, labels):
    matrix, pivots = np.column_stack([rows, labels]), {}
    for column in range(rows.shape[1]):
        ones = np.flatnonzero(matrix[:, column])
        if unused := [row for row in ones if row not in pivots.values()]:
            pivots[column] = pivot = unused[0]
            matrix[ones[ones != pivot]] ^= matrix[pivot]
    return [column for column, pivot in pivots.items() if matrix[pivot, -1]]


# %% [markdown]
# ## Information-set decoding
#
# With more columns than rows there are many solutions. *Information-set decoding* (ISD) keeps only
# $m$ of the columns, solves for those, and accepts the solution if it has $k$ columns and fits
# every row. Otherwise it *restarts* on other columns. A restart can succeed only if the secret lies
# within its columns, whose probability is *Prange's ratio*:
#
# $$\binom{m}{k} \Big/ \binom{n}{k}.$$
#
# Here are the first six restarts on the first instance of the dev suite that any of them solves.

# %%
dev = parity.suite(task)
circuits = {f"T={restarts}": parity.build("isd", task, restarts) for restarts in (1, 3, 6)}
answers = parity.run(circuits["T=6"], dev.inputs)
example = (answers == dev.targets).all(1).argmax()
rows, labels = dev.inputs[example, : m * n].reshape(m, n), dev.inputs[example, m * n : m * n + m]

restarts = []
for subset in parity.circuits.information_sets(task.spec, restarts=6):
    found = sorted(subset[place] for place in solve(rows[:, subset], labels))
    accepted = len(found) == k and (rows[:, found].sum(1) % 2 == labels).all()
    restarts.append((f"{subset[0]} to {subset[-1]}", found, accepted))
print("The secret is", dev.secrets[example].tolist())
report.table(
    "parity_isd_example", pd.DataFrame(restarts, columns=["columns", "solution", "accepted"])
)

# %% [markdown]
# The circuit does the same for each column, but it can neither branch nor index. To fetch the pivot
# row it compares the pivot's number with every row's, and selects the one that matches.

# %%
report.source(parity.circuits.Eliminator.clear, parity.circuits.Eliminator.look_up)

# %% [markdown]
# Since only the secret has $k$ columns and fits, an accepted solution is never wrong. So on each
# instance the circuit gets every label right, or gives all zeros.

# %%
solved, silent = (answers == dev.targets).all(1), (answers == 0).all(1)
outcomes = {"all_right": solved.sum(), "all_zeros": silent.sum()}
outcomes |= {"anything_else": (~solved & ~silent).sum(), "pranges_ratio": comb(m, k) / comb(n, k)}
report.table("parity_isd_outcomes", pd.DataFrame([outcomes]))

# %% [markdown]
# ## The frontier
#
# We add two circuits that the paper did not try in this tier. One is its own scan of the solutions,
# cut to the longest that fits under the cap. The other, `weight-scan`, is from the authors' later
# work, and visits the likeliest solutions first.

# %%
paper = parity.sweep(task)
longest = parity.Point("scan", min(349, 2 ** (n - m) - 1))
scans = parity.sweep(task, [longest, parity.Point("weight-scan", 2)])
points = pd.concat([paper, scans], ignore_index=True)
points = points.assign(advantage_low=2 * points.low - 1, advantage_high=2 * points.high - 1)
columns = ["family", "setting", "instructions", "energy", "advantage"]
report.table("parity_tier2", points, {"advantage": ".3f"}, show=points[columns])

# %%
best = points.groupby("family").advantage.max()
title = f"Under the cap, ISD reaches {best['isd']:.1%} and a partial scan {best['scan']:.1%}"
published = survey.of_task(report.published("parity_points"), "tier2")
published = published if report.as_published() else None
plot = parity.plots.frontier(points, title, published)
report.figure("parity_tier2", plot, alt="Energy against advantage in tier 2, by family.")

# %% [markdown]
# ## Decoding against predicting
#
# The paper chose 256 test rows so that neither half of the work would swamp the other.

# %%
profiles = {name: parity.energy_profile(circuit) for name, circuit in circuits.items()}
plot = parity.plots.phases(profiles, "The energy of ISD with T restarts, by phase")
report.figure("parity_tier2_phases", plot, alt="Energy by phase for one, three and six restarts.")

balance = pd.DataFrame(
    {"restarts": name, "energy": circuits[name].energy, "predictions_share": predict.share}
    | {"energy_of_one_prediction": predict.energy / m_test}
    for name, frame in profiles.items()
    for predict in [frame.set_index("phase").loc["predict"]]
).set_index("restarts")
report.table("parity_tier2_balance", balance, {"predictions_share": ".1%"})

# %% [markdown]
# ## What the paper says of this tier
#
# These few figures of its text follow from the tables above.

# %%
capped = points[points.family == "mask"].iloc[-1]
spare = (task.cap - 2 - capped.instructions) // per_candidate
fitting = min(int(capped.setting[2:]) + spare, task.spec.candidates)
statements = {
    "candidates that fit under the cap": fitting,
    "their share of all candidates": fitting / task.spec.candidates,
    "ISD gives every label right, or all zeros": outcomes["anything_else"] == 0,
    "the energy of one more restart": (balance.energy["T=6"] - balance.energy["T=1"]) / 5,
}
report.table("parity_tier2_statements", statements)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Give ISD random subsets of the columns. Do they beat the rotating ones, which have no seed?
# [The last notebook](28_parity_elsewhere.ipynb) on this paper closes the tier altogether.
#
# ```python
# tried = {seed: parity.build("isd", "tier2", 6, seed=seed) for seed in (None, 1, 2)}
# pd.DataFrame(
#     {"seed": str(seed), "advantage": parity.score(circuit, "tier2").advantage}
#     for seed, circuit in tried.items()
# )
# ```
