# %% [markdown]
# # Summary: what memory buys, and what it costs
#
# **The question.** Four papers each spend memory to buy accuracy. Which of their claims hold, and
# what does the trade look like?
#
# **The answer** is assembled below from what the other notebooks measured; this one computes
# nothing new. A claim *holds* if it was reproduced, is consistent with our interval, or is true by
# construction. It *fails* if it was contradicted or our interval excludes it. *Undecided* means
# that our models or samples cannot tell, not that it is wrong.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from memfront import report
from memfront.report import ledger, results, summary

run = report.start("90_summary", profile, out)
measurements = summary.gathered()
claims = results.claims(measurements)

# %% [markdown]
# ## The score
#
# First the few headline claims that each paper stands on.

# %%
score = summary.score(claims)
headline = score.claims == "headline"
verdicts = results.count_by(claims[claims.headline], "paper")
report.table("summary_headline_claims", verdicts, show=score[headline].drop(columns="claims"))

# %% [markdown]
# Then every claim, by its kind. Only *experiments* test what a paper found. *Table cells* repeat
# single numbers of one run, *arithmetic* checks a paper's sums on its own numbers, and
# *our readings* are statements of ours about its protocol.

# %%
report.table("summary_all_claims", results.count_by(claims, "paper"), show=score[~headline])

# %% [markdown]
# ## Paper by paper

# %%
for paper in summary.papers(measurements):
    summary.show(paper)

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
# ## What fails, and why

# %%
doubtful = claims[claims.verdict.isin([*ledger.FAILING, "not_run"])]
doubtful = results.readable(doubtful).set_index(doubtful.paper)
report.table("summary_doubtful", doubtful, show=doubtful[doubtful.verdict != "not run"])

# %% [markdown]
# ## What was not run, and what it needs

# %%
not_run = claims[claims.verdict == "not_run"].groupby(["notebook", "note"], sort=False)
report.table("summary_not_run", not_run.size().rename("claims").to_frame())
report.finish()

# %% [markdown]
# ## Try this
#
# List the headline claims that could not be decided. To put those of paper 4 to a model of your
# own, run `memfront reproduce --only guard --profile full --model MODEL`.
#
# ```python
# claims.query("headline and verdict == 'inconclusive'")[["paper", "statement"]]
# ```
