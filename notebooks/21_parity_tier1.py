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

# %%
from itertools import combinations
from math import ceil

import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.parity import survey

run = report.start("21_parity_tier1", profile, out)

# %% [markdown]
# ## Brute force, by hand
#
# A candidate $T$ is a set of three columns. It *fits* if its parity gives every training label:
#
# $$\text{fits}_T = \bigwedge_i \Big( y_i = \bigoplus_{c \in T} x_{ic} \Big).$$
#
# Here are the first candidates on one instance. Only the secret gets no row wrong.

# %%
dev, example = parity.suite("tier1"), 24
n, k, m, _ = dev.task.spec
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
points = parity.sweep("tier1")
columns = ["family", "setting", "instructions", "energy", "accuracy", "advantage"]
formats = {"accuracy": ".1%", "advantage": ".3f"}
report.table("parity_tier1", points, formats, show=points[columns])

# %%
cheapest = parity.frontier(points).family
title = f"The {cheapest.mode()[0]} family has {cheapest.value_counts().max()} "
title += f"of the frontier's {len(cheapest)} points"
published = survey.of_task(report.published("parity_points"), "tier1")
plot = parity.plots.frontier(points, title, published)
report.figure("parity_tier1", plot, alt="Energy against advantage for four families of circuits.")

# %% [markdown]
# Brute force succeeds exactly when the secret is among the first $q$, so $\eta = q/220$. Its two
# families differ only in what one more label costs.


# %%
def opcodes(family, outputs):
    circuit = parity.build(family, "tier1", outputs=outputs)
    return parity.energy_profile(circuit, "opcode").set_index("opcode").instructions


per_label = pd.DataFrame({f: opcodes(f, 2) - opcodes(f, 1) for f in ("mask", "try-each")})
per_label = per_label.loc[["and", "xor", "or"]].astype(int)
report.table("parity_tier1_label", per_label)

# %% [markdown]
# ## Like for like
#
# The frontier above has an ISD point only because it falls between our samples of $q$. For each
# ISD and scan point, build the smallest mask decoder that is at least as accurate.

# %%
algebra = points[points.family.isin(["isd", "scan"])].reset_index(drop=True)
rivals = parity.sweep("tier1", [parity.Point("mask", ceil(220 * a)) for a in algebra.advantage])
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
def mask_decoder(candidates, labels):
    result = parity.score(parity.build("mask", "tier1", candidates, outputs=labels), "tier1")
    return f"An energy of {result.energy:,} buys an advantage of {result.advantage:.3f}."


alt = "The energy and advantage of a mask decoder."
report.explore(mask_decoder, alt=alt, candidates=(0, 220), labels=(0, 32))

# %% [markdown]
# ## The claims

# %%
at = points.set_index(["family", "setting"])
start, end = at.loc["scan", "s=0"], at.loc["scan", "s=15"]
from_points = {
    "parity_t1_mask_saving": at.energy["try-each", "q=220"] / at.energy["mask", "q=220"],
    "parity_t1_scan_fixed": start.energy,
    "parity_t1_scan_start": start.accuracy,
    "parity_t1_scan_end": end.accuracy,
    "parity_t1_scan_extra": end.energy / start.energy - 1,
}
for family, name in ("try-each", "try_each"), ("mask", "mask"):
    q = np.array([point.knob for point in survey.PAPER["tier1"] if point.family == family])
    from_points[f"parity_t1_{name}_advantage"] = np.allclose(at.loc[family].advantage, q / 220)
    from_points[f"parity_t1_{name}_energy"] = at.energy[family, "q=220"]
rows = {"parity_t1_mask_energy": at.index.get_loc(("mask", "q=220"))}
for claim, measured in from_points.items():
    report.claim(claim, measured, evidence="parity_tier1", row=rows.get(claim))

as_stated = (per_label["mask"]["and"], per_label["mask"]["xor"]) == (12, 11)
report.claim("parity_t1_predictor", as_stated, evidence="parity_tier1_label")
dearer, early = algebra.times_dearer, algebra.query("family == 'isd' and accuracy <= 0.75")
report.claim("parity_t1_mask_frontier", (dearer > 1).all(), evidence="parity_tier1_rivals")
report.claim("parity_t1_isd_tracks", early.times_dearer.max(), evidence="parity_tier1_rivals")
distinct, solutions = reach.values()
report.claim("parity_t1_isd_subsets", distinct, evidence="parity_tier1_reach")
report.claim(
    "parity_t1_scan_solutions", solutions, by_construction=True, evidence="parity_tier1_reach"
)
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
