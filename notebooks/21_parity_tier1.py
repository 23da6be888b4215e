# %% [markdown]
# # Tier 1: brute force wins at twelve bits
#
# With 3 secret columns out of 12, is anything cheaper than trying all 220 candidates? Among the
# paper's circuits, no. Linear algebra has a fixed cost that brute force never reaches, provided
# that brute force turns its result into a mask before it labels the test rows.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from math import ceil

import numpy as np

from memfront import parity, report
from memfront.parity import survey
from memfront.parity.circuits.isd import information_sets

run = report.start("21_parity_tier1", profile, out)

# %% [markdown]
# ## Four families
#
# - **try-each** tests the first $q$ candidates, and labels each test row by all of them.
# - **mask** tests the same candidates, and labels by the mask of the one that fits.
# - **isd** solves the training system on $T$ subsets of the columns.
# - **scan** solves it once, and takes $s$ steps through its other solutions.
#
# Each setting is a point. The frontier is the least energy that reaches an accuracy $A$:
#
# $$E^*(A) = \min \{ \text{energy}(P) : \text{accuracy}(P) \ge A \}$$

# %%
points = parity.sweep("tier1")
published = survey.of_task(report.published("parity_points"), "tier1")
plot = parity.plots.frontier(points, "At twelve bits, the mask decoder is cheapest", published)
report.figure("parity_tier1", plot, alt="Energy against advantage for four families of circuits.")

# %%
columns = ["family", "setting", "instructions", "energy", "accuracy", "advantage"]
formats = {"accuracy": ".1%", "advantage": ".3f"}
report.table("parity_tier1", points, formats, show=parity.frontier(points)[columns])

# %% [markdown]
# The ISD point on this frontier fills a gap between our samples of $q$; the next section compares
# like with like.
#
# ## Brute force
#
# Decoding succeeds exactly when the secret is among the first $q$, so $\eta = q/220$. The two
# families differ only in what a prediction costs.

# %%
at = points.set_index(["family", "setting"])
for family, name in ("try-each", "try_each"), ("mask", "mask"):
    q = at.loc[family].index.str.removeprefix("q=").astype(int)
    report.claim(f"parity_t1_{name}_advantage", np.allclose(at.loc[family].advantage, q / 220))
    report.claim(f"parity_t1_{name}_energy", at.energy[family, "q=220"])
report.claim("parity_t1_mask_saving", at.energy["try-each", "q=220"] / at.energy["mask", "q=220"])


def opcodes(outputs):
    circuit = parity.build("mask", "tier1", outputs=outputs)
    return parity.energy_profile(circuit, "opcode").set_index("opcode").instructions


per_label = opcodes(2) - opcodes(1)
report.claim("parity_t1_predictor", (per_label["and"], per_label["xor"]) == (12, 11))

# %% [markdown]
# ## Linear algebra
#
# For each ISD and scan point, build the smallest mask decoder that is at least as accurate.

# %%
algebra = points[points.family.isin(["isd", "scan"])].reset_index(drop=True)
rivals = parity.sweep("tier1", survey.points("mask", [ceil(220 * a) for a in algebra.advantage]))
algebra = algebra[columns].assign(rival=rivals.setting, times_dearer=algebra.energy / rivals.energy)
report.table("parity_tier1_rivals", algebra, formats | {"times_dearer": ".2f"})

# %%
report.claim("parity_t1_mask_frontier", (algebra.times_dearer > 1).all())
early = algebra.query("family == 'isd' and accuracy <= 0.75")
report.claim("parity_t1_isd_tracks", early.times_dearer.max())
subsets = information_sets(parity.TASKS["tier1"].spec, restarts=100)
report.claim("parity_t1_isd_subsets", len({frozenset(subset) for subset in subsets}))
start, end = at.loc["scan", "s=0"], at.loc["scan", "s=15"]
step = (at.instructions["scan", "s=3"] - start.instructions) / 3
walked = parity.build("scan", "tier1").instructions - start.instructions
report.claim("parity_t1_scan_solutions", 1 + walked / step, by_construction=True)
report.claim("parity_t1_scan_fixed", start.energy)
report.claim("parity_t1_scan_start", start.accuracy)
report.claim("parity_t1_scan_end", end.accuracy)
report.claim("parity_t1_scan_extra", end.energy / start.energy - 1)

# %% [markdown]
# ## Try it
#
# A circuit may also compute only its first $f$ labels and guess the rest. For a given advantage,
# is it cheaper to drop candidates or labels?


# %%
def mask_decoder(candidates, labels):
    return str(parity.score(parity.build("mask", "tier1", candidates, outputs=labels), "tier1"))


alt = "The energy and accuracy of a mask decoder."
report.explore(mask_decoder, alt=alt, candidates=(0, 220), labels=(0, 32))

# %%
report.finish()
