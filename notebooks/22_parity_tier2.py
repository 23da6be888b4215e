# %% [markdown]
# # Tier 2: where enumeration dies
#
# With 5 secret columns out of 32 and a cap of 250,000 lines, what still works? The paper finds that
# both kinds of brute force are priced out, and that information-set decoding (ISD) reaches only a
# small advantage. Its figures hold. Its ceiling does not: a partial run of its own scan fits under
# the cap and does far better.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from math import comb

import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.circuits import pitfalls

run = report.start("22_parity_tier2", profile, out)
task = parity.TASKS["tier2"]
n, k, m, m_test = task.spec

# %% [markdown]
# ## Two kinds of brute force
#
# One tries all $\binom{32}{5}$ candidates. The other solves the training system and visits all
# $2^{n-m}$ of its solutions. The scan measured here notes only which step won, which is the
# shortest step that we know with one bit in a cell.

# %%
few, more = (parity.build("mask", task, q).instructions for q in (100, 200))
per_candidate = (more - few) / 100
scan = cache.call(pitfalls.frugal_scan, task.spec)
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

# %%
report.claim("parity_t2_per_candidate", per_candidate)
report.claim("parity_t2_enum_total", brute.instructions[0])
report.claim("parity_t2_scan_step", brute.instructions_each[1])
report.claim("parity_t2_scan_total", walk)

# %% [markdown]
# ## Information-set decoding
#
# A restart solves the system on $m$ chosen columns, and accepts the solution if it has weight $k$
# and fits every row. That can succeed only if the secret lies within those columns, which has
# probability $\binom{m}{k} / \binom{n}{k}$.
#
# The plot adds two circuits that the paper did not try in this tier: the longest Gray scan that
# fits under the cap, and the authors' later scan, which tries few free columns first.

# %%
paper = parity.sweep(task)
scans = parity.sweep(task, [parity.Point("scan", 349), parity.Point("weight-scan", 2)])
points = pd.concat([paper, scans], ignore_index=True)
published = survey.of_task(report.published("parity_points"), "tier2")
plot = parity.plots.frontier(points, "ISD stalls, but a partial scan fits under the cap", published)
report.figure("parity_tier2", plot, alt="Energy against advantage in tier 2, by family.")
columns = ["family", "setting", "instructions", "energy", "advantage"]
report.table("parity_tier2", points, {"advantage": ".3f"}, show=points[columns])

# %%
at = points.set_index(["family", "setting"])
capped = at.loc["mask", "q=1797"]
fitting = 1797 + (task.cap - 2 - capped.instructions) // per_candidate
report.claim("parity_t2_enum_capped", fitting)
report.claim("parity_t2_enum_share", fitting / task.spec.candidates)
report.claim("parity_t2_enum_advantage", capped.advantage)
report.claim("parity_t2_enum_energy", capped.energy)
report.claim("parity_t2_prange", comb(m, k) / comb(n, k))
report.claim("parity_t2_isd_best", at.advantage["isd"].max())
note = "The authors' own scans, cut short to fit under the cap, go far higher."
report.claim("parity_t2_nothing_higher", points.advantage.max(), note=note)
needs = "The authors' earlier submissions, which have no licence and so are not included."
report.not_run("parity_t2_packing_history", needs)

# %% [markdown]
# ## Decoding against predicting
#
# The paper chose 256 test rows so that neither half of the work would swamp the other.

# %%
circuits = {f"T={restarts}": parity.build("isd", task, restarts) for restarts in (1, 3, 6)}
profiles = {name: parity.energy_profile(circuit) for name, circuit in circuits.items()}
plot = parity.plots.phases(profiles, "Prediction is a fixed cost, and each restart adds the rest")
report.figure("parity_tier2_phases", plot, alt="Energy by phase for one, three and six restarts.")

# %%
predict = {name: frame.set_index("phase").loc["predict"] for name, frame in profiles.items()}
report.claim("parity_t2_per_output", predict["T=1"].energy / m_test)
report.claim("parity_t2_per_restart", (circuits["T=6"].energy - circuits["T=1"].energy) / 5)
report.claim("parity_t2_test_share_low", predict["T=6"].share)
report.claim("parity_t2_test_share_high", predict["T=1"].share)
dev = parity.suite(task)
answers = parity.run(circuits["T=6"], dev.inputs)
clean = (answers == dev.targets).all(1) | (answers == 0).all(1)
report.claim("parity_t2_all_or_nothing", clean.all())

# %% [markdown]
# ## Claims
#
# Try it: give ISD random subsets with `parity.build("isd", task, 6, seed=1)`. Do they beat the
# rotating ones? The notebook on records closes this tier altogether.

# %%
report.finish()
