# %% [markdown]
# # Our circuits on harder instances, and on the other tiers
#
# **The question.** [The notebook before](27_parity_records.ipynb) built cheap circuits for tier 3,
# and called the best of them "100%". Can it still miss, and what would it cost never to miss? And
# does the same decoder help on tiers 1 and 2?
#
# **The answer.** It can miss when one training row adds nothing to the others, and so can the
# paper's scan. Our circuit that never misses costs over a hundred times more. On tier 2 our decoder
# gets nearly every label right, where the paper's best circuit gets 57% and a guesser half.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
suites = 8  # unseen suites on which our best circuit for tier 2 is scored

# %%
import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.benchmark import ranks
from memfront.parity.benchmark.suites import unseen_keys
from memfront.parity.record.design import BANDS

run = report.start("28_parity_elsewhere", profile, out)
task = parity.TASKS["tier3"]

# %% [markdown]
# ## The price of certainty
#
# The *rank* of an instance is the number of its training rows that are not sums of the others. The
# paper's full scan and our 100% circuit can both miss when it falls short of 18. The family
# `certain` cannot: it adds up every set of five packed columns and compares the sum with the
# labels, so rank plays no part. To see the difference, we draw instances in which one or two rows
# repeat.

# %%
rivals = {
    "paper_scan": parity.build("scan", task),
    "record_100": cache.call(parity.build, "record", task, 100, steps=0 if run.smoke else None),
    "certain": cache.call(parity.build, "certain", task),
}
report.table("parity_certain", cache.call(ranks.recovery_by_rank, rivals), ".1%")

# %% [markdown]
# Each row that repeats costs the first two circuits about 15 in 100 secrets, and `certain` none.
# That takes over a hundred times the energy of our 100% circuit, and still less than the scan.

# %%
prices = pd.DataFrame({"circuit": name, "energy": c.energy} for name, c in rivals.items())
report.table("parity_certain_energy", prices)

# %% [markdown]
# ## Tiers 2 and 1
#
# In these tiers a circuit must predict the labels of test rows. Its *advantage* is 0 if it guesses,
# and 1 if it gets them all right. The paper calls tier 2 open above an advantage of 0.15. Our
# decoder finds the secret, and then adds up the secret's columns of each test row. That closes the
# tier in a fraction of the cap on lines, and most of the energy goes into reading the test rows.

# %%
settings = survey.points("record", BANDS, steps=0)
settings += [parity.Point("record", 100, outputs=f, steps=0) for f in (32, 64, 128, 192)]
tier2 = parity.sweep("tier2", settings[4:5] if run.smoke else settings)
plot = parity.plots.frontier(
    pd.concat([parity.sweep("tier2"), tier2]).replace({"family": {"record": "ours"}}),
    "Tier 2, with our circuits",
)
report.figure("parity_tier2_frontier", plot, alt="Tier 2 with our circuits, far below the paper's.")

# %% [markdown]
# Those points come from the public dev suite. Here is our 100% circuit on suites that nobody tuned
# for.

# %%
top = parity.sweep("tier2", settings[4:5], unseen_keys(2 if run.smoke else suites), True)
top = top.assign(advantage_low=2 * top.low - 1, advantage_high=2 * top.high - 1)
top = top.rename(columns={"low": "accuracy_at_least"})
columns = ["setting", "instructions", "energy", "advantage", "accuracy_at_least", "instances"]
saved = top[[*columns, "advantage_low", "advantage_high"]]
report.table("parity_tier2_ours", saved, ".4f", show=top[columns])

# %% [markdown]
# In tier 1 a column fits one cell, so a candidate costs one XOR and one select. Packed brute force
# and our decoder then cost about the same, and over half of that is reading the inputs.

# %%
settings = survey.points("certain", range(7, 13), steps=0)
settings += [parity.Point("record", outputs=f, steps=0) for f in (8, 16, 24, 32)]
tier1 = pd.concat([parity.sweep("tier1"), parity.sweep("tier1", settings)], ignore_index=True)
plot = parity.plots.frontier(
    tier1.replace({"family": {"record": "ours"}}), "Tier 1, with our circuits"
)
report.figure("parity_tier1_frontier", plot, alt="Tier 1 with our circuits, far below the paper's.")
report.table(
    "parity_tier1_ours", parity.frontier(tier1)[["family", "setting", "energy", "advantage"]]
)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Where does our circuit for tier 2 spend its energy, as it predicts more of the 256 labels?
#
# ```python
# built = {f: parity.build("record", "tier2", 100, outputs=f, steps=0) for f in (32, 256)}
# profiles = {f"{f} labels": parity.energy_profile(circuit) for f, circuit in built.items()}
# parity.plots.phases(profiles, "Energy by phase on tier 2");
# ```
