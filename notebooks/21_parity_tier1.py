# %% [markdown]
# # Tier 1: brute force wins at twelve bits
#
# **The question.** With 3 secret columns out of 12, is anything cheaper than trying all 220
# candidate secrets?
#
# **The answer.** Among the paper's circuits, no. Solving the rows as equations has a fixed cost
# that brute force never reaches, provided that brute force works out the secret once before it
# labels the test rows.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 12  # the columns of a row
k = 3  # how many of them are secret; it must be odd
key = "public"  # draws the suite of instances; this one draws the paper's

# %%
from itertools import combinations
from math import ceil

import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.parity import survey

run = report.start("21_parity_tier1", profile, out)
task = parity.TASKS["tier1"].at(n, k, key)
m, candidates = task.spec.m_train, task.spec.candidates

# %% [markdown]
# ## Brute force, by hand
#
# A candidate $T$ is a set of $k$ columns. It *fits* if its parity gives every training label:
#
# $$\text{fits}_T = \bigwedge_i \Big( y_i = \bigoplus_{c \in T} x_{ic} \Big).$$
#
# Here are the first candidates on one instance. Only the secret gets no row wrong.

# %%
dev, example = parity.suite(task), 24
rows, labels, tests = np.split(dev.inputs[example], [m * n, m * n + m])
rows, tests = rows.reshape(m, n), tests.reshape(-1, n)

tried = pd.DataFrame({"candidate": list(combinations(range(n), k))})
tried["rows_wrong"] = [(rows[:, T].sum(1) % 2 != labels).sum() for T in tried.candidate]
tried["fits"] = tried.rows_wrong == 0
report.table("parity_candidates", tried.head(6))

# %% [markdown]
# A circuit cannot stop at the one that fits. Instead it folds all the answers into a *mask*, which
# has a 1 for each secret column. A test row's label then takes one AND for each column:
#
# $$\text{mask}_c = \bigvee_{T \ni c} \text{fits}_T, \qquad
# \hat y = \bigoplus_c \text{mask}_c \wedge x_c.$$

# %%
mask = [int(any(c in T for T in tried.candidate[tried.fits])) for c in range(n)]
right = (tests @ mask % 2 == dev.targets[example]).sum()
print(f"The mask is {mask}, and it labels {right} of {len(tests)} test rows correctly.")

# %% [markdown]
# The circuit's generator follows the same two formulas. Each call on the builder `b` writes one
# instruction, and `fold` combines a list of cells with one operation.

# %%
report.source(parity.circuits.decode_to_mask, parity.circuits.predict)

# %% [markdown]
# ## Four families
#
# - **mask** is the circuit above, cut down to the first $q$ candidates.
# - **try-each** tests the same candidates, but makes no mask: it labels each row by all of them.
# - **isd** solves the rows as equations, on $T$ subsets of the columns
#   ([tier 2](22_parity_tier2.ipynb) shows how).
# - **scan** solves them once, and takes $s$ steps through their other solutions
#   ([tier 3](23_parity_tier3.ipynb)).
#
# Each setting is a point. The *frontier* is the least energy that reaches an accuracy $A$:
#
# $$E^*(A) = \min \{ \text{energy}(P) : \text{accuracy}(P) \ge A \}$$

# %%
points = parity.sweep(task)
columns = ["family", "setting", "instructions", "energy", "accuracy", "advantage"]
formats = {"accuracy": ".1%", "advantage": ".3f"}
report.table("parity_tier1", points, formats, show=points[columns])

# %%
cheapest = parity.frontier(points).family
title = f"The {cheapest.mode()[0]} family has {cheapest.value_counts().max()} "
title += f"of the frontier's {len(cheapest)} points"
published = survey.of_task(report.published("parity_points"), "tier1")
published = published if report.as_published() else None
plot = parity.plots.frontier(points, title, published)
report.figure("parity_tier1", plot, alt="Energy against advantage for four families of circuits.")

# %% [markdown]
# Brute force succeeds exactly when the secret is among the first $q$, so its advantage $\eta$ is
# $q$ over the number of candidates. Its two families differ only in what one more label costs.


# %%
def opcodes(family, outputs):
    circuit = parity.build(family, task, outputs=outputs)
    counts = parity.energy_profile(circuit, "opcode").set_index("opcode").instructions
    return counts.reindex(["and", "xor", "or"], fill_value=0)


per_label = pd.DataFrame({f: opcodes(f, 2) - opcodes(f, 1) for f in ("mask", "try-each")})
report.table("parity_tier1_label", per_label)

# %% [markdown]
# ## Like for like
#
# The frontier above has an ISD point only because it falls between our samples of $q$. For each
# ISD and scan point, build the smallest mask decoder that is at least as accurate.

# %%
algebra = points[points.family.isin(["isd", "scan"])].reset_index(drop=True)
rivals = parity.sweep(task, [parity.Point("mask", ceil(candidates * a)) for a in algebra.advantage])
algebra = algebra[columns].assign(rival=rivals.setting, times_dearer=algebra.energy / rivals.energy)
report.table("parity_tier1_rivals", algebra, formats | {"times_dearer": ".2f"})

# %% [markdown]
# At this size neither has far to go. ISD soon repeats its subsets, and the scan soon has seen every
# solution.

# %%
subsets = parity.circuits.information_sets(dev.task.spec, restarts=100)
reach = {"distinct_subsets_in_100_restarts": len({frozenset(subset) for subset in subsets})}
reach["solutions_in_a_full_scan"] = 1 + len(list(parity.circuits.gray_walk(n - m)))
report.table("parity_tier1_reach", pd.DataFrame([reach]))

# %% [markdown]
# ## Fewer candidates, or fewer labels?
#
# A circuit may also compute only its first labels and guess the rest. For a given advantage, which
# is the cheaper thing to drop?


# %%
def mask_decoder(tried, labels):
    result = parity.score(parity.build("mask", task, tried, outputs=labels), task)
    return f"An energy of {result.energy:,} buys an advantage of {result.advantage:.3f}."


alt = "The energy and advantage of a mask decoder."
report.explore(mask_decoder, alt=alt, tried=(0, candidates), labels=(0, 32))

# %% [markdown]
# ## What the paper says of this frontier
#
# Beside its points, the paper makes some statements about them. Here each is measured.

# %%
brute = points[points.family.isin(["try-each", "mask"])]
in_step = np.isclose(brute.advantage, brute.setting.str[2:].astype(int) / candidates)
energies = brute.pivot_table("energy", "setting", "family", sort=False).dropna()
walk = points.query("family == 'scan'").energy
early = algebra.query("family == 'isd' and accuracy <= 0.75")
statements = {
    "try-each's advantage is its share of candidates": in_step[brute.family == "try-each"].all(),
    "so is the mask decoder's": in_step[brute.family == "mask"].all(),
    "try-each's energy over the mask's": (energies["try-each"] / energies["mask"]).iloc[-1],
    "a label takes n ANDs and n - 1 XORs": list(per_label["mask"][["and", "xor"]]) == [n, n - 1],
    "ISD and the scan are always dearer": (algebra.times_dearer > 1).all(),
    "ISD's energy over the mask's, up to 75%": early.times_dearer.max(),
    "what the whole walk adds to the scan's energy": walk.iloc[-1] / walk.iloc[0] - 1,
}
report.table("parity_tier1_statements", statements)

# %% [markdown]
# ## Another cost of a read
#
# The square root stands for memory laid out on a plane. In three dimensions a read would cost the
# cube root of its address, and on a tape the address itself. Does the order of the families
# survive? Any function of the addresses can be the `cost`. We take each family at its highest
# setting.

# %%
costs = {
    "cube root": lambda address: address ** (1 / 3),
    "square root, as in the paper": None,
    "the address": lambda address: address,
}
highest = {point.family: point for point in survey.usual(task)}.values()
swept = {name: parity.sweep(task, highest, cost=cost) for name, cost in costs.items()}
energy = pd.DataFrame({name: rows.set_index("family").energy for name, rows in swept.items()})
report.table("parity_other_costs", energy / energy.loc["mask"], ".1f")

# %% [markdown]
# Each figure is the family's energy over the mask decoder's. At the paper's size, the order
# survives the cube root. On a tape it does not: the scan and ISD, whose working cells lie at low
# addresses, become cheaper than the mask decoder. They are also less accurate, and no circuit was
# laid out anew for its cost.

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Set both ways of cutting the mask decoder side by side.
#
# ```python
# fewer_candidates = [parity.Point("mask", q) for q in (55, 110, 165)]
# fewer_labels = [parity.Point("mask", 220, outputs=f) for f in (8, 16, 24)]
# both = parity.sweep("tier1", fewer_candidates + fewer_labels)
# both[["setting", "energy", "advantage"]]
# ```
