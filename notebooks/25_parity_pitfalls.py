# %% [markdown]
# # Nine pitfalls, each one run
#
# **The question.** The paper ends with nine ways in which its benchmark can mislead. Are they real?
#
# **The answer.** Yes. Two cheats beat honest circuits on the suite that they have seen, and lose to
# them on any other. The seventh pitfall, that one sample can pass for an effect, catches the paper
# itself: over many suites, information-set decoding (ISD) succeeds less often than the textbook
# says. We add a tenth, since the "100%" scan can miss.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 32  # the columns of a row, for one ISD restart in pitfalls 6 and 7
k = 5  # how many of them are secret
suites = 96  # unseen suites to pool there; the smoke profile takes an eighth

# %%
from dataclasses import replace
from math import comb, prod

import numpy as np
import pandas as pd

from memfront import InputError, parity, report
from memfront.core import cache, parallel, stats, style
from memfront.parity import survey
from memfront.parity.benchmark import ranks
from memfront.parity.benchmark.scoring import score_on
from memfront.parity.benchmark.suites import unseen_keys
from memfront.parity.circuits import candidates, instance
from memfront.parity.circuits.frugal import frugal_scan

run = report.start("25_parity_pitfalls", profile, out)
tier1, tier2, tier3 = (parity.TASKS[f"tier{number}"] for number in (1, 2, 3))
large = tier3.at(n, k)
pooling = max(suites // 8, 12) if run.smoke else suites
too_few = {"undecided": "Too few suites were pooled to decide."} if pooling < 96 else {}

# %% [markdown]
# ## 1 and 2. A public suite can be mined, and its secrets listed
#
# A suite is drawn from a *key*, so anyone who knows the key knows the answers. The *mined* cheat
# tries 50 of tier 1's candidates, too few for an advantage of 0.25. Where it fails, each output
# copies the input bit that happens to agree with it most on the public suite. The *leaked* cheat
# tries only the 128 secrets of tier 2's dev suite. Each is shown above an honest rival, with its
# advantage on the suite that it has seen and on eight others.


# %%
def mined(public, count):
    spec, b = public.task.spec, parity.Builder()
    tried = candidates.first_candidates(spec, count)
    unsolved = np.array([tuple(secret) not in tried for secret in public.secrets.tolist()])
    inputs, targets = (2.0 * part[unsolved] - 1 for part in (public.inputs, public.targets))
    luckiest = (targets.T @ inputs).argmax(1)  # for each output, the input that agrees most
    data, predictions, mask = parity.circuits.decode_to_mask(b, spec, tried)
    solved = instance.fold(b, "or_", b.cell("solved"), mask)
    for prediction, lucky in zip(predictions, luckiest, strict=True):
        b.select(prediction, solved, prediction, data.inputs[lucky])
    return b.finish(data.inputs, predictions)


def leaked(public):
    secrets = sorted({tuple(secret) for secret in public.secrets.tolist()})
    return candidates.mask_decoder(public.task.spec, secrets)


# %%
def run_cheats(unseen_suites):
    public, dev = parity.suite("tier1", final=True), parity.suite("tier2")
    rows = []
    for family, setting, circuit, seen in [
        ("mined", "q=50", mined(public, 50), public),
        ("mask", "q=55", parity.build("mask", "tier1", 55), public),
        ("leaked", "the dev secrets", leaked(dev), dev),
        ("isd", "T=6", parity.build("isd", "tier2", 6), dev),
    ]:
        unseen = parity.score(circuit, seen.task, unseen_keys(unseen_suites), final=True)
        rows.append(survey.row(family, setting, score_on(circuit, seen)) | {"suite": "seen"})
        rows.append(survey.row(family, setting, unseen) | {"suite": "unseen"})
    return pd.DataFrame(rows)


cheats = cache.call(run_cheats, 8)
index = ["family", "setting", "instructions", "energy"]
shown = cheats.pivot_table("advantage", index, "suite", sort=False)
report.table("parity_cheats", cheats, ".4f", show=shown)

# %% [markdown]
# The mined cheat falls back to what its 50 candidates earn, just under the bar that it had passed.
# The leaked one falls to nothing.
#
# ## 3. Leaving out labels is a fair strategy
#
# Computing only $f$ of the labels scales the advantage in proportion. For tier 1's mask decoder
# this is exact, because the guesses on a row and on its complement cancel.

# %%
exact = parity.sweep(tier1, [parity.Point("mask", 110, outputs=f) for f in (0, 8, 16, 24, 32)])
exact["in_proportion"] = np.linspace(0, exact.advantage.iloc[-1], len(exact))
report.table("parity_truncation_exact", exact[["setting", "energy", "advantage", "in_proportion"]])

# %% [markdown]
# For ISD in tier 2 it holds only on average. A row and its complement come with different training
# rows, so ISD may solve one instance of the pair and guess on the other. Leaving out labels saves
# little here, since decoding is most of the energy, which is the balance that the paper aims for.

# %%
cut = parity.sweep(tier2, [parity.Point("isd", 2, outputs=f) for f in (0, 64, 128, 192, 256)])
report.table("parity_truncation", cut[["setting", "instructions", "energy", "advantage"]])

# %% [markdown]
# ## 4. There is a second brute force
#
# The training rows have $2^{n-m}$ solutions. At an earlier size, $n = 24$ and $m = 17$, that is
# only 128. The paper gives no $k$ for it, so we take 5. Keeping the solution with the fewest ones
# fails when a wrong one has fewer than the secret. Keeping the one with $k$ avoids that.


# %%
def lightest_scan(spec):
    space = parity.circuits.SolutionSpace(spec)
    b, least = space.b, space.b.constant(spec.n_bits + 1)

    def visit():
        space.keep(b.cmp(space.hit, space.weigh(), least, "lt"))
        b.select(least, space.hit, space.total, least)

    space.walk(parity.circuits.gray_walk(len(space.basis)), visit)
    return space.finish()


early = tier2.sized(parity.Spec(24, 5, 17, 32))
rules = {
    "the fewest ones": cache.call(lightest_scan, early.spec),
    "exactly k ones": cache.call(parity.build, "scan", early),
}
kept = {rule: parity.score(c, early, unseen_keys(8)).above_chance for rule, c in rules.items()}
table = pd.DataFrame({"keeps": rule} | stats.columns("advantage", x) for rule, x in kept.items())
report.table("parity_prototype", table, show=stats.readable(table, ".3f"))

# %% [markdown]
# ## 5. The cap is part of the contract
#
# Energy alone would let every family in. Tier 2's cap keeps some out, by these margins, and a
# higher one would let the scan back.

# %%
frugal, isd = cache.call(frugal_scan, tier2.spec), parity.build("isd", tier2, 6)
per_candidate = np.diff([parity.build("enum", tier2, q).instructions for q in (1, 2)])[0]
lines = {
    "isd": isd.instructions,
    "scan": parity.energy_profile(frugal).set_index("phase").instructions["walk"],
    "enum": per_candidate * tier2.spec.candidates,
}
margins = pd.DataFrame({"family": list(lines), "instructions": list(lines.values())})
report.table("parity_margins", margins.assign(caps=margins.instructions / tier2.cap), ".2f")
try:
    parity.score(frugal, tier2)
except InputError as refusal:
    print("The scorer refuses the scan:", refusal.cause)
allowed = parity.score(frugal, replace(tier2, cap=1_300_000))
print(f"With a cap of 1.3 million, its advantage is {allowed.advantage:.3f}.")

# %% [markdown]
# ## 6. Accuracy is noisy, and energy is not
#
# We score one circuit on many keys. The furthest key would be no measure of the spread, since it
# moves outward as keys are added. So we give the standard deviation, and the distance from the mean
# within which 95% of keys should fall. The last two rows show what twice the secrets do.


# %%
def accuracies(unit):
    task, restarts, keys, final = unit
    circuit = parity.build("isd", task, restarts)
    return [parity.score(circuit, task, key, final).accuracy for key in keys]


def by_suite(task, restarts, count, final):
    keys = unseen_keys(count)
    units = [(task, restarts, keys[start : start + 24], final) for start in range(0, count, 24)]
    return pd.Series(np.concatenate(parallel.map(accuracies, units, label="batches of suites")))


samples = {
    "tier 2, six restarts, 128 secrets": by_suite(tier2, 6, pooling // 4, False),
    "tier 3, one restart, 128 secrets": by_suite(large, 1, pooling, False),
    "tier 3, one restart, 256 secrets": by_suite(large, 1, pooling, True),
}
noise = pd.DataFrame(
    {"scored": name, "keys": len(x), "mean": x.mean(), "deviation": x.std()}
    | {"95%_lie_within": stats.Z * x.std()}
    for name, x in samples.items()
)
report.table("parity_noise", noise.assign(**too_few), ".2%")

# %% [markdown]
# ## 7. One sample can pass for an effect
#
# Prange's ratio, $\binom{m}{k} / \binom{n}{k}$, is the chance that the secret lies in the $m$
# chosen columns. The paper pooled six suites, found a match, and concluded that dependent columns
# matter only at $n = 12$. But most square matrices of bits have dependent columns, at any size. If
# the chosen ones have rank $r$, only $r$ of them get a pivot, and the secret must lie within those:
#
# $$P(\text{success}) = \sum_r P(\text{rank} = r) \, \binom{r}{k} \Big/ \binom{n}{k}.$$
#
# The chance of each rank is a matter of counting matrices, so this needs no circuit and no suite.


# %%
def chance_of_rank(r, m):
    matrices = prod((2**m - 2**i) ** 2 for i in range(r)) // prod(2**r - 2**i for i in range(r))
    return matrices / 2 ** (m * m)


def success(n, k, m):
    return sum(chance_of_rank(r, m) * comb(r, k) for r in range(m + 1)) / comb(n, k)


finals = samples["tier 3, one restart, 256 secrets"]
pooled, prange = stats.mean(finals), comb(large.spec.m_train, k) / comb(n, k)
small = parity.sweep(tier1, [parity.Point("isd", 1), parity.Point("scan", 0)]).set_index("family")
rates = pd.DataFrame(
    {"n": [12, n], "ideal": [comb(8, 3) / comb(12, 3), prange]}
    | {"measured": [small.advantage["isd"], pooled.value]}
)
rates["ratio"] = rates.measured / rates.ideal
rates["allowing_for_rank"] = [success(12, 3, 8), success(n, k, large.spec.m_train)]
rates = rates.assign(measured_low=[np.nan, pooled.low], measured_high=[np.nan, pooled.high])
shown = stats.readable(rates, ".4f")
undecided = {name: [None, reason] for name, reason in too_few.items()}
report.table("parity_isd_rates", rates.assign(**undecided), ".4f", shown)

# %% [markdown]
# At $n = 12$ the formula is a little low: training rows are drawn again until the secret is unique,
# which favours a high rank. At $n = 32$ the suites scatter round it, below Prange's ratio.

# %%
marks = {"pooled": pooled.value, "Prange's ratio": prange}
marks["allowing for rank"] = rates.allowing_for_rank[1]
short = pooled.high < prange
title = "One ISD restart falls short of Prange's ratio" if short else "One ISD restart, by suite"
with style.applied():
    plot = style.axes(size=(7.2, 3.4))
    plot.hist(finals, bins=16, color=style.ORANGE)
    for (name, value), dashes in zip(marks.items(), ("-", "--", ":"), strict=True):
        plot.axvline(value, color=style.BLACK, linestyle=dashes, label=name)
    plot.set(title=title, xlabel="secrets recovered in a suite", ylabel="suites")
    plot.locator_params("y", integer=True)
    style.percent(plot.xaxis)
    plot.legend()
report.figure("parity_isd_suites", plot, alt="A histogram of ISD's recovery over many suites.")

# %% [markdown]
# The paper's own six suites had hidden keys, so nobody can measure them again. We can ask how
# unusual they were, by drawing six of ours many times.

# %%
paper = report.published("claims").set_index("id").published
sixes = np.random.default_rng(0).choice(finals, (100_000, 6))
of_six = {"pooled": sixes.mean(1), "lowest": sixes.min(1), "highest": sixes.max(1)}
six = pd.DataFrame(
    {"of_six_suites": name, "the_paper": theirs, "ours_on_average": ours.mean()}
    | {"deviation": ours.std(), "chance_of_theirs_or_more": (ours >= theirs).mean()}
    for name, ours in of_six.items()
    for theirs in [paper[f"parity_isd_{name}"]]
)
if report.as_published():
    report.table("parity_isd_six", six, ".2%")

# %% [markdown]
# The paper's last example of the same lesson is elimination on all twelve columns of tier 1, with
# no scan after it.

# %%
alone = small.loc[["scan"], ["setting", "accuracy", "advantage"]]
report.table("parity_elimination_alone", alone, {"accuracy": ".1%", "advantage": ".3f"})

# %% [markdown]
# ## 8. Complementary pairs need an odd $k$
#
# Complementing a row flips $k$ secret bits. With an even $k$ the label stays, so pairs no longer
# balance a constant guess. Our suites refuse that case.

# %%
rows = np.random.default_rng(0).integers(2, size=(1000, 12))
flips = {k: (rows[:, :k].sum(1) % 2 != (1 - rows[:, :k]).sum(1) % 2).mean() for k in (3, 4, 5)}
report.table("parity_flips", pd.DataFrame(flips.items(), columns=["k", "labels_that_flip"]), ".0%")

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
        b.or_(found, wanted == entry)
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
answers, rank = parity.run(scan, reported.inputs), ranks.pivot_columns(reported).sum(1)
for index in np.flatnonzero((answers != reported.targets).any(1)):
    found, secret = np.flatnonzero(answers[index]).tolist(), reported.secrets[index].tolist()
    print(f"Instance {index} has rank {rank[index]}: the scan gives {found}, not {secret}.")

# %% [markdown]
# Such instances are rare, so make some: repeat a row or two, and keep the secret unique.

# %%
by_rank = cache.call(ranks.recovery_by_rank, {"full_scan": scan})
report.table("parity_scan_by_rank", by_rank, ".1%")
_, instances, found = by_rank.iloc[1]
missed = stats.columns("missed_at_rank_17", stats.proportion((1 - found) * instances, instances))
report.table("parity_scan_misses", pd.DataFrame([missed]), ".1%")

# %% [markdown]
# ## What the paper says of these pitfalls
#
# These statements of its text follow from the tables above.

# %%
seen = cheats.query("suite == 'seen'").set_index("family")
statements = {
    "the mined cheat is cheaper than its rival": seen.energy["mined"] < seen.energy["mask"],
    "so is the leaked cheat": seen.energy["leaked"] < seen.energy["isd"],
    "the leaked cheat's share of the cap": seen.instructions["leaked"] / tier2.cap,
    "advantage is in proportion to labels": np.allclose(
        exact.advantage, exact.in_proportion, 0, 1e-12
    ),
    "instructions to predict 256 labels": np.ptp(cut.instructions),
    "the full scan is over tier 2's cap": lines["scan"] > tier2.cap,
    "a complement flips the label only if k is odd": flips == {3: 1, 4: 0, 5: 1},
}
report.table("parity_pitfall_statements", statements)
narrower = pd.DataFrame(
    {"spread_over_that_of_twice_the_secrets": [noise.deviation[1] / noise.deviation[2]]}
)
report.table("parity_noise_ratio", narrower.assign(**too_few), ".2f")

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Be the author with one suite. How far from Prange's ratio does each of these keys land?
#
# ```python
# restart = parity.build("isd", "tier3", 1)
# pd.DataFrame(
#     {"key": key, "recovery": parity.score(restart, "tier3", key).accuracy}
#     for key in ["ant", "bee", "cat", "dog", "elk", "fox"]
# )
# ```
