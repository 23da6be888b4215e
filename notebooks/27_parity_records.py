# %% [markdown]
# # Cheaper than every public record
#
# **The question.** The public leaderboard lists the cheapest circuit that finds 20%, 40%, 60%, 80%
# and 100% of tier 3's secrets. These five *bands* are a hundred times cheaper than the paper's
# circuits. Is that the end?
#
# **The answer.** No. The family built here undercuts every band by a further factor of three or
# more, and holds on suites that played no part in tuning it. *Record* here means a public one, as
# of 2026-10-05; later ones may exist. Our circuits have not been submitted, though the library
# calls their family `record`.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
key = "audit"  # draws the unseen suites on which each band must hold
suites = 3  # unseen suites to pool for each point of our frontier

# %%
import json
import math
from itertools import combinations

import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.core import stats, style

run = report.start("27_parity_records", profile, out)
task = parity.TASKS["tier3"]
n, k, m, _ = task.spec
steps = 0 if run.smoke else None  # of local search; None is the default

# %% [markdown]
# ## 1. Pack
#
# A column of 18 bits goes into three cells, so one XOR acts on six rows. Reading each input once is
# a cost that no circuit avoids, except by not reading. So the low bands skip a few columns, and the
# lowest also skips a row. Steps 1 to 4 follow the plainest design, `parity.Design()`.

# %%
dev, example = parity.suite(task), 16
inputs, secret = dev.inputs[example], dev.secrets[example].tolist()
system = np.column_stack([inputs[: m * n].reshape(m, n), inputs[m * n :]])
names = [*range(n), "y"]
title = "An instance: the labels y are the sum of the five coloured columns"
plot = parity.plots.bits(system, list(map(str, names)), [c in secret for c in names], title)
plot.hlines([6, 12], 0, n + 1, color="black")
report.figure("parity_record_instance", plot, alt="A matrix of bits, cut into three bands of rows.")

# %% [markdown]
# ## 2. Take one equation for free
#
# The secret has five ones, so $\bigoplus_c s_c = 1$. That is a nineteenth row, which costs nothing
# to read. It gives $s_0 = 1 \oplus s_1 \oplus \dots \oplus s_{31}$, and with that the equation of a
# row $x$ becomes
#
# $$y \oplus x_0 = \bigoplus_{c \ge 1} s_c \, (x_c \oplus x_0).$$
#
# So column 0 is added to all the others and then forgotten, which leaves 13 free columns in place
# of 14. The secret's other columns still add up to the labels:

# %%
shifted = system ^ system[:, [0]]
print("new labels:       ", shifted[:, n])
print("secret's columns: ", np.bitwise_xor.reduce(shifted[:, secret], axis=1))

# %% [markdown]
# ## 3. Eliminate
#
# Each pivot is the lowest unused 1 in one cell of its column, found as $x \wedge -x$. A column that
# offers none is swapped with a later one, so that the free columns always end up last and need no
# gathering. Adding the pivot column to another takes a test, three products and three XORs.

# %%
reduced, origins = parity.reduced_system(task.spec, parity.Design(), inputs)
names = [*origins, "y"]
title = "The circuit's matrix after elimination: pivots first, free columns last"
plot = parity.plots.bits(reduced, list(map(str, names)), [c in secret for c in names], title)
report.figure("parity_record_reduced", plot, alt="An identity matrix beside thirteen free columns.")

# %% [markdown]
# ## 4. Try the likeliest states
#
# A state is a choice of $t$ free columns. Adding them to the labels gives the pivot variables, and
# the state is the secret if the weights total five. Few secret columns are free, so small states
# come first. A state's weight is never counted: clearing the lowest bit, $x \wedge (x - 1)$, a few
# times shows whether it is light enough.

# %%
*free, labels = reduced[:, m:].T
states = [state for size in range(3) for state in combinations(range(len(free)), size)]
seen = np.array([len(s) + (sum((free[j] for j in s), labels) % 2).sum() for s in states])
weights = seen + (seen - k) % 2  # the column that step 2 set aside makes the weight odd
(winners,) = np.nonzero(weights == k)
with style.applied():
    plot = style.axes(size=(7.2, 3.2))
    plot.plot(weights, ".", color=style.GREY, label="other solutions")
    plot.plot(winners, weights[winners], "o", color=style.RED, label="the secret")
    title = f"{len(winners)} of {len(states)} states has weight {k}"
    plot.set(title=title, xlabel="state", ylabel="columns in the solution", yticks=range(k, 18, 2))
    plot.figure.legend(loc="outside lower center", ncols=2)
report.figure("parity_record_states", plot, alt="The weights of 92 states; only one is five.")

# %%
reach = pd.DataFrame({"free_columns_at_most": range(4), "states": [1, 14, 92, 378]})
reach["secrets_in_reach"] = [parity.Design(states=s).coverage(task.spec) for s in reach.states]
report.table("parity_record_reach", reach, ".1%")

# %% [markdown]
# ## 5. For 80% and 100%, change the basis
#
# States of up to two columns miss a secret with three or more among the 13 free columns, and
# states of three are dear. But such a secret has at most two columns anywhere else. So make 13
# *other* columns the free ones, and try states of up to two again (the idea is Brouwer and
# Zimmermann's). Here is the share of secrets by how many of their columns each search has free.
# The corner where both have three or more is empty.

# %%
counts = [
    (i, j, math.comb(13, i) * math.comb(13, j) * math.comb(n - 26, k - i - j))
    for i in range(k + 1)
    for j in range(k + 1 - i)
]
counts = pd.DataFrame(counts, columns=["first_search", "second_search", "secrets"])
shares = counts.pivot(index="first_search", columns="second_search", values="secrets").fillna(0)
report.table("parity_record_bases", shares.add_prefix("second: ") / task.spec.candidates, ".1%")

# %% [markdown]
# In the circuit, one column stays free in both searches, as a spare for any that cannot become a
# pivot, and its states of three are tried too. For 80% it is enough to exchange nine columns, and
# to try only five of the nine that come free. The other four need no updating once they are pivots.
#
# ## 6. Let two rows arrive late
#
# Two cells hold 16 rows, so the third is needed for only two. Our circuits leave those two out of
# the first pivots, each of which then touches two cells and not three. A reduced column says which
# pivot columns add up to it, so one parity for each late row brings that row up to date. Here are
# three rows and two pivots. The last row comes out the same whether it takes part or arrives late.


# %%
def two_pivots(rows):
    rows = rows.copy()
    for pivot in (0, 1):
        for row in range(len(rows)):
            if row != pivot and rows[row, pivot]:
                rows[row] ^= rows[pivot]
    return rows


rows = np.array([[1, 1, 0, 1, 1, 0], [1, 0, 1, 1, 0, 0], [1, 1, 1, 0, 1, 1]])
early, late = two_pivots(rows[:2]), rows[2]
print("taking part:  ", two_pivots(rows)[2])
print("arriving late:", late ^ (late[:2] @ early % 2))

# %% [markdown]
# ## 7. Lay it out
#
# The builder gives every result a new cell, and the optimiser then places them. From here on we
# measure our five circuits, with the library's cache and its lists of settings.

# %%
from memfront.core import cache
from memfront.parity import survey
from memfront.parity.benchmark.suites import unseen_keys
from memfront.parity.record import tuning
from memfront.parity.record.design import BANDS

circuits = {band: cache.call(parity.build, "record", task, band, steps=steps) for band in BANDS}
profiles = {f"{band}%": parity.energy_profile(circuit) for band, circuit in circuits.items()}
plot = parity.plots.phases(profiles, "The energy of each band, by phase")
report.figure("parity_record_phases", plot, alt="The energy of the five circuits, by phase.")
plot = parity.plots.read_trace(circuits[60], "Every read of the 60% circuit")
report.figure("parity_record_reads", plot, alt="The distance of each read in the 60% circuit.")

# %% [markdown]
# ## Do the bands hold?
#
# A band must hold on the dev suite and on each of 16 unseen suites of 2,048 instances. For 100% we
# ask for all of dev, and at most 10 misses in 98 such suites. The settings came from
# `memfront parity search`, which sees only a tuning key and the dev suite.

# %%
bands = [band for band in BANDS if band < 100 or not run.smoke]
verdicts = {band: cache.call(parity.adjudicate, circuits[band], band, str(key)) for band in bands}
records = report.published("parity_leaderboard").set_index("band")
entries = pd.DataFrame(
    {"band": band, "energy": v.energy, "public_record": records.energy[band]}
    | {"times_cheaper": records.energy[band] / v.energy, "dev": v.dev.recovered / v.dev.instances}
    | {"lowest_suite": v.lowest, "misses": v.misses, "instances": v.instances, "holds": v.holds}
    for band, v in verdicts.items()
)
report.table(
    "parity_records", entries, {"times_cheaper": ".2f", "dev": ".1%", "lowest_suite": ".2%"}
)
highest = verdicts[bands[-1]]
misses = pd.DataFrame([{"band": bands[-1]} | stats.columns("miss_rate", highest.miss_rate)])
report.table("parity_record_misses", misses, show=stats.readable(misses, ".2g"))

# %% [markdown]
# ## How much is left to save?
#
# Inputs start in cells of their own, so a circuit that reads $N$ of them pays at least
# $\sum_{a=1}^{N} \lceil \sqrt{a} \rceil$, before it has computed anything. That is a floor only
# for circuits that read as many inputs as ours do: one that reads fewer could go below it.

# %%
read = pd.Series({band: d.rows * (d.columns + 1) for band, d in BANDS.items()}, name="inputs_read")
floor = read.rename_axis("band").reset_index()
floor["only_reading"] = [sum(math.isqrt(a) + 1 for a in range(count)) for count in read]
floor["ours"] = [circuits[band].energy for band in BANDS]
floor["public_record"] = records.energy[list(BANDS)].to_numpy()
floor["ours_over_reading"] = floor.ours / floor.only_reading
report.table("parity_record_floor", floor, {"ours_over_reading": ".1f"})

# %% [markdown]
# Here is each circuit, with the keys, hashes and counts of its audit. The repository's folder
# `submissions` has them as the leaderboard wants them, written by `memfront parity submit`.

# %%
for band, verdict in verdicts.items():
    report.attach(f"parity_record_{band}.ir", circuits[band].text())
    report.attach(f"parity_record_{band}.json", json.dumps(verdict.entry(), indent=1) + "\n")

# %% [markdown]
# ## Three frontiers

# %%
designs = [*tuning.ladder()[:: 4 if run.smoke else 1], *BANDS.values()]
ours = parity.sweep(task, survey.points("record", designs, steps=0), unseen_keys(suites), True)
paper = parity.frontier(parity.sweep(task))
public = records.assign(accuracy=records.index / 100)
five = public.assign(energy=[circuits[band].energy for band in public.index])
least_gain = math.floor(10 * (public.energy / five.energy).min()) / 10
title = f"Every band costs at least {least_gain} times less than its public record"
with style.applied():
    shown = pd.concat(
        [paper.assign(family="the paper"), parity.frontier(ours).assign(family="ours")]
    )
    plot = parity.plots.frontier(shown, title, records=public)
    plot.plot(five.accuracy, five.energy, "D", color=style.BLACK, label="our five, at their bands")
    plot.figure.legends.clear()
    plot.figure.legend(loc="outside lower center", ncols=3)
alt = "Energy against recovery: the paper's circuits, the public records, and ours, lowest."
report.figure("parity_frontiers", plot, alt=alt, key=True)
report.table(
    "parity_record_frontier",
    ours,
    ".1%",
    show=parity.frontier(ours)[["setting", "energy", "accuracy", "low", "high"]],
)

# %%
series = {"the paper": paper, "public records": public, "ours": parity.frontier(ours)}
curves = (
    pd.concat(series, names=["series"]).reset_index("series").rename(columns={"energy": "memory"})
)
title = "Our circuits find the secret for less energy"
report.tradeoff(curves, title=title, xlabel="energy of reads", ylabel="secrets recovered", log=True)

# %% [markdown]
# ## Your own design
#
# Is it cheaper to read more columns, to try more states, or to make pivots safer?


# %%
def design(columns, safety, states):
    setting = parity.Design(columns=columns, safety=safety, states=states)
    result = parity.score(parity.build("record", task, setting, steps=0), task)
    return f"An energy of {result.energy:,} finds {result.accuracy:.1%} of the dev suite's secrets."


alt = "The energy and the recovery of one of our circuits on the dev suite."
report.explore(design, alt=alt, columns=(28, 32), safety=(2, 12), states=(1, 130))

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Keep one design, and visit more and more states. Where does the search overtake elimination?
#
# ```python
# designs = {f"{count} states": parity.Design(states=count) for count in (14, 92, 378)}
# built = {name: parity.build("record", "tier3", d, steps=0) for name, d in designs.items()}
# profiles = {name: parity.energy_profile(circuit) for name, circuit in built.items()}
# parity.plots.phases(profiles, "Energy by phase, as the states grow");
# ```
