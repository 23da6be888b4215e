# %% [markdown]
# # Retrieval: finding the right memory, or none
#
# **The question.** Can a query find its own memory? And what happens to a query that has none?
#
# **The answer.** Mostly, once training prompts are stored beside the task's description, as the
# paper says. But the authors' queries flatter recall, BoolQ's often find another task's memory, and
# the paper's retriever never declines a query. Declining by a threshold prevents real harm on the
# generated tasks. On the benchmarks it is less sure, and there is little harm to prevent.
#
# A memory is indexed by a text: a one-line `descriptor`, that with some training prompts
# (`descriptor_prompts`, the paper's default), or with their completions too (`descriptor_full`).
# The paper scores it by TF-IDF cosine (*lexical*), by the cosine of sentence embeddings
# (*embedding*), or by both, each first stretched to run from 0 to 1 across the memories:
#
# $$\mathrm{hybrid} = \alpha \cdot \mathrm{embedding} + (1 - \alpha) \cdot \mathrm{lexical}.$$
#
# The embedder reads 256 word pieces, and so misses most of the prompts. Our *snippets* retriever
# embeds each prompt on its own and takes the mean.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
from memfront import memory, report
from memfront.core import stats
from memfront.memory import estimates, plots, study
from memfront.memory.settings import TEXT_MODES

run = report.start("31_memory_retrieval", profile, out)
small = memory.run(study.generated_settings(run, seed, ["off_topic"]))

# %% [markdown]
# ## On generated tasks
#
# The share of queries whose own memory comes first, with no hit counted as a miss. These tasks
# follow templates, so a few stored prompts make them easy.

# %%
recall = estimates.recall(small)
overall = estimates.readable(recall.query("task == 'all' and queries == 'plain'"))
shown = overall.pivot(index="text", columns="retriever", values="recall")
report.table("memory_generated_recall", recall, show=shown)

# %% [markdown]
# ### When no memory fits
#
# Stretching gives the best memory a hybrid score of at least $\alpha$, whatever the query, so the
# paper's retriever never declines. Ours drops a hit whose raw cosine is under a threshold. That is
# set for each memory from training queries alone: halfway between the low tail of its own and the
# high tail of the other memories'.
#
# We test it on three kinds of plain query: held-out rows whose memory is stored (`on_topic`), the
# same rows after their memory is removed (`left_out`), and everyday sentences that belong to no
# task (`off_topic`). The last three columns are changes in NLL.

# %%
columns = ["queries", "task", "rows", "abstaining_answered", "forced", "abstaining", "prevented"]
declined = estimates.abstention(small)
report.table("memory_generated_abstention", declined, show=estimates.readable(declined)[columns])

# %% [markdown]
# ## On the real benchmarks
#
# The `full` and `paper` profiles compute this section. The others redo its statistics from the
# scores of a recorded run; [the first notebook](30_memory_controllers.ipynb) gives its recipe and
# its samples.
#
# The authors' queries give some tasks away: MBPP's begin with words of its descriptor, and those of
# HellaSwag and ARC-Easy carry their template's labels. A *plain* query is only the question.

# %%
real, basis = study.on_benchmarks(run, seed)
recall = estimates.recall(real)
overall = estimates.readable(recall.query("task == 'all'"))
shown = overall.pivot(index=["text", "queries"], columns="retriever", values="recall")
report.table("memory_recall", recall, show=shown)

# %%
plain = recall.query("task != 'all' and queries == 'plain' and text != 'descriptor_full'")
report.figure(
    "memory_recall",
    plots.recall(plain, "Stored prompts rescue retrieval, though BoolQ stays hard"),
    alt="Top-1 recall on plain queries for five benchmarks and four retrievers. With descriptors "
    "alone, lexical recall is near zero on most. With prompts, all retrievers do far better, and "
    "BoolQ is the weakest.",
)

# %% [markdown]
# Turn the knobs yourself. An $\alpha$ of 0 is lexical retrieval, and 1 is embedding.


# %%
def recall_by_task(alpha, text, queries):
    options = {"retrieval_method": "hybrid", "hybrid_alpha": alpha, "memory_text_mode": text}
    first = estimates.found_first(real, queries, **options).groupby("task", sort=False)["first"]
    return first.agg(queries="size", found_first="sum", recall="mean").round(2)


report.explore(
    recall_by_task,
    alt="Top-1 recall of hybrid retrieval for each benchmark.",
    alpha=(0.0, 1.0, 0.05),
    text=list(TEXT_MODES),
    queries=["plain", "authors"],
)

# %% [markdown]
# ### Abstaining on the benchmarks
#
# Real tasks are broader, and the threshold separates them less well: with its own memory gone,
# GSM8K still passes for another task. These memories were also fitted more gently, and a wrong one
# does little harm. On ARC-Easy it even helps, and abstaining gives that up.

# %%
abstention = estimates.abstention(real)
report.figure(
    "memory_abstention",
    plots.abstention(abstention, "On the benchmarks, abstaining costs little and prevents little"),
    alt="Change in NLL when the best memory is always taken, and when retrieval may abstain. The "
    "two are close, both for rows whose memory is stored and for rows that have none.",
)

# %%
report.table("memory_abstention", abstention, show=estimates.readable(abstention)[columns])

# %% [markdown]
# ## Claims

# %%
ours = {"own_setup": False, "basis": basis}
gains = [estimates.difference(real, t, "base", "retrieved_query_memory") for t in real.tasks]
report.claim("memory.retrieved_memory_helps", estimates.least(gains), **ours)

bare, with_prompts = (
    estimates.found_first(
        real, "authors", retrieval_method="lexical", memory_text_mode=mode
    ).set_index("task")["first"]
    for mode in TEXT_MODES[:2]
)
for task in ("gsm8k", "boolq"):
    found = stats.proportion(bare[task].sum(), len(bare[task]))
    report.claim(f"memory.descriptor_fails_{task}", found, **ours)
rises = [stats.mean(with_prompts[task].to_numpy() - bare[task]) for task in ("gsm8k", "boolq")]
report.claim("memory.prompts_avoid_failure", estimates.least(rises), **ours)


# %%
def first(queries, method):
    return estimates.found_first(real, queries, retrieval_method=method)["first"]


report.finding(
    "memory.hinted_queries",
    "Top-1 recall that the default retriever loses when queries carry no hint of their task",
    stats.mean(first("authors", "hybrid") - first("plain", "hybrid")),
    basis=basis,
)
gained = stats.mean(first("plain", "snippets") - first("plain", "embedding"))
report.finding(
    "memory.snippet_embeddings",
    f"Embedding a memory's prompts one by one changes top-1 recall by {100 * gained.value:+.1f} "
    "points, on plain queries",
    gained,
    basis=basis,
    headline=True,
)
report.finding(
    "memory.abstaining",
    "Harm that abstaining prevents on off-topic text, with the benchmarks' memories (nats a token)",
    estimates.gather(abstention.query("queries == 'off_topic'"), "prevented")[0],
    basis=basis,
)
report.finding(
    "memory.abstaining_generated",
    "Harm that abstaining prevents on off-topic text, with the generated tasks' (nats a token)",
    estimates.gather(declined.query("queries == 'off_topic'"), "prevented")[0],
)
report.finish()

# %% [markdown]
# **Try.** `memfront memory run --top-k 2 --weighting score` composes the two best memories for each
# row, and `--retrieval-method snippets --abstain` runs the benchmark with our retriever.
