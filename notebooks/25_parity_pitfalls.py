# %% [markdown]
# # Nine pitfalls, each one run
#
# The paper ends with nine ways in which its benchmark can mislead. Are they real? Yes: both cheats
# win on the suite that they have seen and collapse on any other. The seventh, that one sample can
# pass for an effect, catches the paper itself: over many suites, ISD succeeds less often than the
# textbook says. We add a tenth, since the "100%" scan can miss.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
suites = 96  # unseen suites to pool for ISD; the smoke profile takes an eighth

# %%
from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd

from memfront import parity, report
from memfront.core import cache, stats
from memfront.core.errors import InputError
from memfront.parity import studies
from memfront.parity.circuits import pitfalls

run = report.start("25_parity_pitfalls", profile, out)
tier1, tier2, tier3 = (parity.TASKS[f"tier{number}"] for number in (1, 2, 3))
suites = max(suites // 8, 12) if run.smoke else suites
small_sample = "The smoke profile pools too few suites." if run.smoke else None

# %% [markdown]
# ## 1 and 2. A public suite can be mined, and its secrets listed
#
# The first cheat tries 50 of tier 1's candidates, too few for an advantage of 0.25. Where it
# fails, each output copies the input bit that happens to agree with it most on the public suite.
# The second tries only the 128 secrets of tier 2's dev suite. Each is shown above an honest rival.

# %%
cheats = cache.call(studies.cheats, 8)
shown = cheats.pivot_table("advantage", ["family", "setting", "energy"], "suite", sort=False)
report.table("parity_cheats", cheats, ".4f", show=shown)

# %%
seen, unseen = (cheats[cheats.suite == name].set_index("family") for name in ("seen", "unseen"))
report.claim("parity_mined_passes", seen.advantage["mined"])
report.claim("parity_mined_cheaper", seen.energy["mined"] < seen.energy["mask"])
report.claim("parity_mined_true", unseen.advantage["mined"])
report.claim("parity_leaked_instructions", seen.instructions["leaked"])
report.claim("parity_leaked_cap", seen.instructions["leaked"] / tier2.cap)
report.claim("parity_leaked_dev", seen.advantage["leaked"])
report.claim("parity_leaked_dominates", seen.energy["leaked"] < seen.energy["isd"])
report.claim("parity_leaked_fresh", unseen.advantage["leaked"])

# %% [markdown]
# ## 3. Leaving out labels is a fair strategy
#
# Computing $f$ of the labels scales the advantage by exactly $f/256$. It saves little while
# decoding is most of the energy, which is the balance that the paper aims for.

# %%
counts = [0, 64, 128, 192, 256]
cut = parity.sweep(tier2, [parity.Point("isd", 2, outputs=f) for f in counts])
report.table("parity_truncation", cut[["setting", "instructions", "energy", "advantage"]])
straight = np.linspace(0, cut.advantage.iloc[-1], len(counts))
report.claim("parity_truncation_linear", np.allclose(cut.advantage, straight, atol=1e-3))
report.claim("parity_leaked_floor", cut.instructions.iloc[-1] - cut.instructions[0])

# %% [markdown]
# ## 4. There is a second brute force
#
# The training system has $2^{n-m}$ solutions. At an earlier size, $n = 24$ and $m = 17$, that is
# only 128. The paper gives no $k$ for it, so we take 5. Keeping the lightest solution fails when a
# wrong one is lighter than the secret; keeping the one of weight $k$ avoids that.

# %%
early = tier2.sized(parity.Spec(24, 5, 17, 32))
keys = studies.unseen_keys(8)
lightest = parity.score(cache.call(pitfalls.lightest_scan, early.spec), early, keys)
exact = parity.score(cache.call(parity.build, "scan", early), early, keys)
report.claim("parity_prototype_scan", lightest.above_chance, own_setup=False)
{"lightest": lightest.above_chance, "weight k": exact.above_chance}

# %% [markdown]
# ## 5. The cap is part of the contract
#
# Energy alone would let every family in. The cap keeps some out, by these margins, and a higher
# one would let the scan back.

# %%
frugal = cache.call(pitfalls.frugal_scan, tier2.spec)
per_candidate = np.diff([parity.build("enum", tier2, q).instructions for q in (1, 2)])[0]
lines = {
    "isd": seen.instructions["isd"],
    "scan": parity.energy_profile(frugal).set_index("phase").instructions["walk"],
    "enum": per_candidate * tier2.spec.candidates,
}
for family, count in lines.items():
    report.claim(f"parity_margin_{family}", count / tier2.cap)
margins = pd.DataFrame({"family": list(lines), "instructions": list(lines.values())})
report.table("parity_margins", margins.assign(caps=margins.instructions / tier2.cap), ".2f")
report.claim("parity_scan_over_cap", frugal.instructions + 2 > tier2.cap)
try:
    parity.score(frugal, tier2)
except InputError as refusal:
    print("The scorer refuses the scan:", refusal.cause)
print("With a cap of 1.3 million:", parity.score(frugal, replace(tier2, cap=1_300_000)))

# %% [markdown]
# ## 6. Accuracy is noisy, and energy is not
#
# One circuit, ISD with six restarts, on different keys of the dev size.

# %%
noise = cache.call(studies.by_suite, parity.build("isd", tier2, 6), tier2, suites // 4, False)
swing = (noise.accuracy - noise.accuracy.mean()).abs().max()
note = f"The size is about right, but the furthest of our {len(noise)} keys lies beyond it."
report.claim("parity_noise_range", swing, note=note if swing > 0.04 else "")
f"accuracy from {noise.accuracy.min():.1%} to {noise.accuracy.max():.1%} over {len(noise)} keys"

# %% [markdown]
# ## 7. One sample can pass for an effect
#
# Prange's ratio, $\binom{18}{5} / \binom{32}{5}$, is the chance that the secret lies in the chosen
# columns. The paper pooled six suites, found a match, and concluded that singular column sets
# matter only at $n = 12$. But most square matrices over GF(2) are singular at any size. When one
# is, a column stays free and is set to 0, and a secret that uses it is lost.

# %%
restart = parity.build("isd", tier3, 1)
finals = cache.call(studies.by_suite, restart, tier3, suites, True).accuracy
pooled, prange = stats.mean(finals), comb(18, 5) / comb(32, 5)
marks = {"pooled": pooled.value, "Prange's ratio": prange}
title = "One ISD restart falls short of Prange's ratio"
plot = parity.plots.scatter_of_suites(finals, marks, title, "secrets recovered in a suite of 2,048")
report.figure("parity_isd_suites", plot, alt="A histogram of ISD's recovery over many suites.")

# %%
small = parity.sweep(tier1, [parity.Point("isd", 1), parity.Point("scan", 0)]).set_index("family")
rates = pd.DataFrame(
    {"n": [12, 32], "ideal": [comb(8, 3) / comb(12, 3), prange]}
    | {"measured": [small.advantage["isd"], pooled.value]}
)
report.table("parity_isd_rates", rates.assign(ratio=rates.measured / rates.ideal), ".4f")

# %%
note = "Singular column sets lose about the same share of secrets at n = 32 as at n = 12."
report.claim("parity_isd_prange", pooled, inconclusive=small_sample, note=note)
note = "The paper's six suites had hidden keys, and seem to have been a lucky draw."
report.claim("parity_isd_pooled", pooled, inconclusive=small_sample, note=note)
sixes = finals.to_numpy()[: suites // 6 * 6].reshape(-1, 6)
report.claim("parity_isd_lowest", sixes.min(1).mean(), inconclusive=small_sample)
report.claim("parity_isd_highest", sixes.max(1).mean(), inconclusive=small_sample)
report.claim("parity_isd_small", rates.measured[0])
report.claim("parity_isd_small_ideal", rates.ideal[0])
report.claim("parity_elimination_small", small.accuracy["scan"])
report.claim("parity_elimination_small_advantage", small.advantage["scan"])
devs = cache.call(studies.by_suite, restart, tier3, suites, False).accuracy
report.claim("parity_noise_final", devs.std() / finals.std(), inconclusive=small_sample)

# %% [markdown]
# ## 8. Complementary pairs need an odd $k$
#
# Complementing a row flips $k$ secret bits. With an even $k$ the label stays, so pairs no longer
# balance a constant guess. Our suites refuse that case.

# %%
rows = np.random.default_rng(0).integers(2, size=(1000, 12))
flips = {
    k: float((rows[:, :k].sum(1) % 2 != (1 - rows[:, :k]).sum(1) % 2).mean()) for k in (3, 4, 5)
}
report.claim("parity_odd_k", flips == {3: 1, 4: 0, 5: 1}, by_construction=True)
print("Share of labels that flip, by k:", flips)
try:
    parity.suite(tier2.sized(parity.Spec(32, 4, 18, 256)))
except InputError as refusal:
    print("Refused:", refusal)

# %% [markdown]
# ## 9. The generator may index, and a circuit may not
#
# To check that a secret is unique, our generator looks up each sum of three columns in a table of
# sums of two. A circuit cannot look anything up: it must compare with every entry. So meeting in
# the middle saves it nothing, and it is back to one comparison for each candidate.


# %%
def membership(entries):
    b = parity.Builder()
    wanted, table = b.cell("wanted"), b.cells("table", entries)
    found = b.constant(0)
    for entry in table:
        b.or_(found, wanted.eq(entry))
    return b.finish([wanted, *table], [found])


entries = [10, 100, comb(32, 2)]
lengths = [membership(count).instructions for count in entries]
report.table("parity_look_up", pd.DataFrame({"table_entries": entries, "instructions": lengths}))

# %% [markdown]
# ## And a tenth: the "100%" scan can miss
#
# The scan keeps $n - m$ basis vectors. If the training rows are dependent there are more, and the
# secret may need one that was dropped. A leaderboard entrant reported this suite, in which one
# instance has rank 17.

# %%
scan = parity.build("scan", tier3)
reported = parity.suite(tier3, "packedscan-382794-pr2-adjudication-20261005-a", final=True)
answers, ranks = parity.run(scan, reported.inputs), studies.pivot_columns(reported).sum(1)
for index in np.flatnonzero((answers != reported.targets).any(1)):
    found, secret = np.flatnonzero(answers[index]).tolist(), reported.secrets[index].tolist()
    print(f"instance {index} has rank {ranks[index]}: the scan gives {found}, not {secret}")

# %% [markdown]
# Such instances are rare, so make some: repeat a row or two, and keep the secret unique.

# %%
by_rank = cache.call(studies.recovery_by_rank, {"full_scan": scan})
report.table("parity_scan_by_rank", by_rank, ".1%")
missed = stats.proportion((1 - by_rank.full_scan[1]) * by_rank.instances[1], by_rank.instances[1])
report.finding(
    "parity_scan_rank", "Share of instances of rank 17 that the full scan misses", missed
)

# %% [markdown]
# ## Claims
#
# Try it: raise `suites`, and watch the interval for ISD close in below Prange's ratio.

# %%
report.finish()
