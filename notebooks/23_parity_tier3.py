# %% [markdown]
# # Tier 3: recovering the secret itself
#
# Drop the test rows, raise the cap to two million lines, and ask for the secret's mask: which
# method is cheapest now? The order of tier 1 turns over. ISD is cheapest for low recovery, a scan
# of the solutions for the rest, and plain enumeration nowhere. One margin is not as the paper
# says: enumeration on packed columns does fit under the cap.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import numpy as np

from memfront import parity, report
from memfront.core import cache
from memfront.parity import studies, survey
from memfront.parity.benchmark.frontier import least_energy

run = report.start("23_parity_tier3", profile, out)
task = parity.TASKS["tier3"]
n, k, m, _ = task.spec

# %% [markdown]
# ## Test rows add nothing
#
# A circuit either finds the secret or guesses, so its accuracy on labels is
# $(1 + \text{recovery})/2$. Check that on tier 2.

# %%
joint, isd = parity.suite("tier2"), parity.build("isd", "tier2", 2)
right = parity.run(isd, joint.inputs) == joint.targets
accuracy, recovery = right.mean(), right.all(1).mean()
report.claim("parity_t3_joint", abs(accuracy - (1 + recovery) / 2) < 0.001)
report.claim("parity_t3_chance", 1 / task.spec.candidates)
f"accuracy {accuracy:.4f}, (1 + recovery)/2 = {(1 + recovery) / 2:.4f}"

# %% [markdown]
# ## The frontier
#
# The scan eliminates once, which gives a solution $s_0$ and a basis $b_j$ of the null space. Then
# it visits $w = s_0 \oplus \bigoplus_j a_j b_j$ in Gray order, and keeps any $w$ of weight $k$.
# The intervals are wide because all eight instances of a secret tend to succeed or fail together.

# %%
points = parity.sweep(task)
published = survey.of_task(report.published("parity_points"), "tier3")
plot = parity.plots.frontier(
    points, "At 32 bits, only the scan gets past half the secrets", published
)
report.figure(
    "parity_tier3", plot, alt="Energy against recovery for ISD, the scan and enumeration."
)

# %%
columns = ["family", "setting", "instructions", "energy", "accuracy", "low", "high"]
formats = dict.fromkeys(columns[-3:], ".1%")
report.table("parity_tier3", points, formats, show=parity.frontier(points)[columns])

# %%
at = points.set_index(["family", "setting"])
scan, full = at.loc["scan"], at.loc["scan", "s=16383"]
report.claim("parity_t3_scan_start", scan.accuracy["s=0"])
report.claim("parity_t3_scan_4095", scan.accuracy["s=4095"])
report.claim("parity_t3_scan_full", full.accuracy, full.low, full.high)
report.claim("parity_t3_scan_instructions", full.instructions)
report.claim("parity_t3_scan_energy", full.energy)
report.claim("parity_t3_scan_cap", (full.instructions + 2) / task.cap)

# %% [markdown]
# ## Why the first steps gain most
#
# The coefficients $a_j$ of the secret are its bits in the free columns, and few of those are 1. A
# walk from zero meets such vectors early.

# %%
dev = parity.suite(task)
pivots = studies.pivot_columns(dev)
ones = (dev.targets * ~pivots).sum(1)
steps = scan.index.str.removeprefix("s=").astype(int)
line = np.interp(steps, steps[[0, -1]], scan.accuracy.iloc[[0, -1]])
report.claim("parity_t3_null_space", (pivots.sum(1) == m).mean())
report.claim("parity_t3_coefficients", ones.mean())
report.claim("parity_t3_concave", (scan.accuracy >= line).all())
f"secret bits among the free columns: {ones.mean():.2f} on average"

# %% [markdown]
# ## Enumeration against the cap
#
# With one bit in a cell, enumeration gets through a small share of the candidates. The paper puts
# a packed version at twice the cap. Ours packs a column into three cells, and shares the sum of
# the first four columns between candidates, so that each further candidate takes three XORs, two
# ORs and a select.

# %%
plain = at.loc["enum"]
each = plain.instructions.diff().iloc[-1] / (15000 - 1000)
others = points[points.family != "enum"]
dominated = [least_energy(others, p.accuracy) < p.energy for p in plain.itertuples()]
report.claim("parity_t3_naive_margin", each * task.spec.candidates / task.cap)
report.claim("parity_t3_enum_recovery", plain.accuracy.max())
report.claim("parity_t3_enum_energy", plain.energy.max())
report.claim("parity_t3_enum_dominated", all(dominated))

# %%
if run.smoke:
    report.not_run("parity_t3_packed_enum", "A profile above smoke.")
    report.not_run("parity_t3_packed_margin", "A profile above smoke.")
else:
    packed = parity.score(cache.call(parity.build, "certain", task), task)
    print(packed)
    note = "Our packed enumeration tries every candidate and fits under the cap."
    report.claim("parity_t3_packed_enum", packed.instructions, note=note)
    report.claim("parity_t3_packed_margin", packed.instructions / task.cap, note=note)

# %% [markdown]
# Packing shortens the scan's steps too, by more than the paper expects.

# %%
designs = [parity.Design(states=states) for states in (100, 300)]
lengths = parity.sweep(task, survey.points("record", designs, steps=0)).instructions
report.claim("parity_t3_packed_step", step := (lengths[1] - lengths[0]) / 200)
f"{step:.1f} instructions for each packed state"

# %% [markdown]
# ## Claims
#
# Try it: `memfront parity frontier FILE` adds your own circuit to this table and plot.

# %%
report.finish()
