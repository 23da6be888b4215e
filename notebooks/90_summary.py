# %% [markdown]
# # Summary: what memory buys, and what it costs
#
# **The question.** Four papers each spend memory to buy accuracy. Which of their claims hold, and
# what does the trade look like?
#
# **The answer** is assembled below from what the other notebooks measured; this one computes
# nothing new. A claim *holds* if it was reproduced, is consistent with our interval, or is true by
# construction. *Inconclusive* means that our models or samples cannot tell, not that it is wrong.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from memfront import report
from memfront.report import ledger, results, site, summary

run = report.start("90_summary", profile, out)
folder = summary.source()
measurements = site.measurements(folder)
claims = results.claims(measurements)

# %% [markdown]
# ## The score
#
# First the few headline claims that each paper stands on, then every claim, table cells included.

# %%
report.table("summary_headline_claims", results.count_by(claims[claims.headline], "paper"))
report.table("summary_all_claims", results.count_by(claims, "paper"))

# %% [markdown]
# ## Paper by paper

# %%
for paper in summary.papers(measurements):
    summary.show(paper, folder)

# %% [markdown]
# ## Four trade-offs
#
# Memory means something else in each paper: slots, the energy of reads, gates, and tokens. So
# compare the shapes of these curves, not their scales.

# %%
points = summary.tradeoff_points(measurements)
labels = points.groupby("paper", sort=False)[["xlabel", "ylabel"]].first()
shown = labels.set_axis(["memory", "accuracy"], axis="columns")
report.table("summary_tradeoffs", points.drop(columns=["title", "log"]), show=shown)
report.figure(
    "summary_tradeoffs",
    summary.tradeoff_figure(points),
    alt="Four panels of accuracy against memory, one for each paper.",
    key=True,
)

# %% [markdown]
# ## What did not hold or did not run, and why

# %%
doubtful = claims[claims.verdict.isin([*ledger.FAILING, "not_run"])]
report.table("summary_doubtful", results.readable(doubtful).set_index(doubtful.paper))
report.finish()

# %% [markdown]
# **Try it.** `memfront reproduce --only guard --model MODEL --profile full` puts paper 4's claims
# to a model of your own.
