# %% [markdown]
# # Retrieval: finding the right memory, or none
#
# **The question.** A store holds many memories, and a query does not say which one it needs. Can
# it find its own? And what happens to a query that has none?

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0  # draws the prompts of the small store; the benchmark's rows are fixed

# %%
import random
import tempfile
from dataclasses import replace

import ipywidgets
import pandas as pd

from memfront import memory, report
from memfront.core import cache, models, stats
from memfront.memory import retrieval
from memfront.memory.analysis import estimates
from memfront.memory.settings import TEXT_MODES
from memfront.memory.studies import recording

run = report.start("31_memory_retrieval", profile, out)
report.answer()

# %% [markdown]
# ## Three ways to match a query
#
# Each memory is filed under a text. That is its one-line description (`descriptor`), or the
# description with some training prompts (`descriptor_prompts`, the paper's default), or with their
# completions too (`descriptor_full`). The gates play no part in the search.
#
# The *lexical* score counts shared words, and weighs rare ones more. With $N$ memories, of which
# $n_t$ contain the word $t$, a text becomes a vector, and the score is the cosine of two of them:
#
# $$v_t = \mathrm{count}_t \left(\ln \frac{1 + N}{1 + n_t} + 1\right).$$

# %%
report.source(retrieval.tf_idf)

# %% [markdown]
# The *embedding* score is the cosine of two vectors from a small sentence model, so it can match
# texts that share no word. The *hybrid* score, which is the paper's default, first stretches each
# of the two to run from 0 to 1 across the memories, and then mixes them, with $\alpha = 0.65$:
#
# $$\mathrm{hybrid} = \alpha \cdot \mathrm{embedding} + (1 - \alpha) \cdot \mathrm{lexical}.$$

# %%
report.source(retrieval.Scores.combined, retrieval.stretched)

# %% [markdown]
# That has two weaknesses. The sentence model reads only the first 256 word pieces of a text, and
# so misses most of the prompts. And stretching gives the best memory a score of at least $\alpha$,
# however poor a match it is.
#
# Our *snippets* retriever embeds each prompt on its own, and takes their mean. It *abstains* when
# the plain cosine is under a floor, which is set for each memory from training queries alone. A
# store asks more of a query that is worded like none of them, since it may be a *near miss*.

# %%
report.source(retrieval.floor, retrieval.Document.caution_for)

# %% [markdown]
# ## A store of two memories
#
# We store two memories and search with four queries. The second is on topic, but shares no word
# with either memory. The last two belong to neither, and four prompts set a floor only roughly.
# Each cell names the memory found, with its score.


# %%
def searched(topics, queries, model):
    with tempfile.TemporaryDirectory() as folder:
        for id, (descriptor, prompts) in topics.items():
            examples = [memory.Example(prompt, " Gladly.") for prompt in prompts]
            memory.Store(folder, steps=1, model=model).add(examples, id, descriptor)
        table = {"query": queries}
        for method in ("lexical", "embedding", "hybrid", "snippets"):
            store = memory.Store(folder, retrieval_method=method, abstain=method == "snippets")
            found = [store.search(query) for query in queries]
            table[method] = [f"{h[0].id} ({h[0].score:.2f})" if h else "none" for h in found]
    return pd.DataFrame(table)


baking = ["How long do I bake bread?", "Why did my cake sink?", "Can I freeze pastry?"]
baking += ["How hot should the oven be?", "Why is my dough sticky?", "Do scones need eggs?"]
trains = ["When is the next train?", "Which platform for Leeds?", "Is my rail ticket valid?"]
trains += ["Where do I change trains?", "Is the express late?", "Can I reserve a seat?"]
rng = random.Random(seed)
topics = {"baking": ("Help with baking", rng.sample(baking, 4))}
topics["trains"] = ("Help with trains", rng.sample(trains, 4))
queries = ["My bread is too dense.", "Railway timetable, please.", "Who painted the Mona Lisa?"]
queries += ["Shares fell sharply on Monday."]
model = models.resolve(memory.Settings.for_profile(replace(run, name="quick", models=())).model)

# %%
report.table("memory_demo_search", cache.call(searched, topics, queries, model))

# %% [markdown]
# ## On the paper's benchmarks
#
# The `full` and `paper` profiles compute this section. The others work from the scores of a
# recorded run, whose recipe is in [the first notebook](30_memory_controllers.ipynb).
# Retrieval rests on the sentence model alone. Its placebo deals that model's scores out at random.
#
# *Recall* is the share of queries whose own memory comes first, with no hit counted as a miss. The
# authors' queries give some tasks away: MBPP's begin with words of its description, and those of
# HellaSwag and ARC-Easy carry the labels of their prompt. A *plain* query is only the question.

# %%
runs = recording.benchmarks(run)
first = runs[0]
real = first.real
embedder = real.manifest["embedder"]["name"]

# %%
recalls = estimates.recall(real)
overall = stats.readable(recalls.query("task == 'all'"), ".0%")
shown = overall.pivot(index=["text", "queries"], columns="retriever", values="recall")
report.table("memory_recall", recalls, show=shown)

# %%
plain = recalls.query("queries == 'plain' and text != 'descriptor_full'")
by_text = plain.query("task == 'all'").pivot(index="retriever", columns="text", values="recall")
helped = (by_text["descriptor_prompts"] > by_text["descriptor"]).all()
title = "Over all tasks, stored prompts help every retriever" if helped else "Recall by task"
report.figure(
    "memory_recall_by_task",
    memory.plots.recall(plain.query("task != 'all'"), f"{title} ({embedder})"),
    alt="Recall on plain queries for five benchmarks and four retrievers. The left panel files "
    "each memory under its description alone, and the right adds training prompts.",
)

# %% [markdown]
# The paper's own example is lexical retrieval for GSM8K and BoolQ. A question about the price of
# eggs does not contain the words "grade-school math". These rows use the authors' queries.

# %%
bare, stored = (
    estimates.found_first(
        real, "authors", retrieval_method="lexical", memory_text_mode=mode
    ).set_index("task")["first"]
    for mode in ("descriptor", "descriptor_prompts")
)
lexical = pd.DataFrame(
    {"task": task}
    | stats.columns("description_alone", stats.proportion(bare[task].sum(), len(bare[task])))
    | stats.columns("with_prompts", stats.proportion(stored[task].sum(), len(bare[task])))
    | stats.columns("gain", stats.difference(stored[task].to_numpy() - bare[task]))
    for task in ("gsm8k", "boolq")
)
report.table("memory_lexical", lexical, show=stats.readable(lexical, ".0%"))

# %% [markdown]
# Turn the knobs yourself; they start at the paper's values. An $\alpha$ of 0 is lexical retrieval,
# and 1 is embedding.


# %%
def recall_by_task(alpha, text, queries):
    options = {"retrieval_method": "hybrid", "hybrid_alpha": alpha, "memory_text_mode": text}
    found = estimates.found_first(real, queries, **options).groupby("task", sort=False)["first"]
    return found.agg(queries="size", found_first="sum", recall="mean").round(2)


papers = memory.Settings().retrieval
report.explore(
    recall_by_task,
    alt="Recall of hybrid retrieval for each benchmark.",
    alpha=ipywidgets.FloatSlider(papers.hybrid_alpha, min=0, max=1, step=0.05),
    text=ipywidgets.Dropdown(options=TEXT_MODES, value=papers.memory_text_mode),
    queries=["plain", "authors"],
)

# %% [markdown]
# ### Does the retrieved memory help?
#
# This is the path that a user takes: each row's query finds a memory, right or wrong, and the row
# is scored under it. The table gives the fall in loss, in nats a token.

# %%
retrieved = pd.DataFrame(
    {"task": task}
    | stats.columns("retrieved", estimates.difference(real, task, "base", "retrieved_query_memory"))
    | stats.columns("own", estimates.difference(real, task, "base", "gold_memory"))
    for task in real.tasks
)
labels = {"retrieved": "with the retrieved memory", "own": "with the task's own"}
report.table("memory_retrieved", retrieved, show=stats.readable(retrieved).rename(columns=labels))

# %% [markdown]
# ### When no memory fits
#
# We try abstaining on three kinds of plain query: rows whose memory is stored, the same rows after
# their memory is removed, and everyday sentences that belong to no task (`off_topic`).
#
# Real tasks are broad, so a row may pass for another task once its own memory is gone. A wrong
# memory may even help, and abstaining then gives that up.

# %%
abstention = estimates.abstention(real)
report.figure(
    "memory_abstaining",
    memory.plots.abstention(abstention, f"Taking the best memory, or abstaining ({first.name})"),
    alt="Change in NLL when the best memory is always taken, and when retrieval may abstain, for "
    "rows whose memory is stored and for rows that have none.",
)

# %%
labels = {"queries": "queries", "task": "task", "abstaining_answered": "given a memory"}
labels |= {"prevented": "harm prevented (nats a token)"}
shown = stats.readable(abstention, abstaining_answered=".0%")[list(labels)].rename(columns=labels)
kinds = {"on_topic": "memory stored", "left_out": "memory removed", "off_topic": "off topic"}
report.table("memory_abstention", abstention, show=shown.replace({"queries": kinds}))

# %% [markdown]
# ## Claims

# %%
for each in runs:
    report.claim(
        "memory.retrieved_memory_helps",
        estimates.least_gain(each.real, "retrieved_query_memory"),
        placebo=estimates.least_gain(each.placebo, "retrieved_query_memory").value,
        lead=estimates.lead(each.real, each.placebo),
        own_setup=False,
        evidence="memory_retrieved",
        **each.about,
    )
by_words = {"own_setup": False, "basis": first.basis, "evidence": "memory_lexical"}  # no model
for row, found in enumerate(stats.estimates(lexical, "description_alone")):
    report.claim(f"memory.descriptor_fails_{lexical['task'][row]}", found, row=row, **by_words)
report.claim(
    "memory.prompts_avoid_failure", estimates.least(stats.estimates(lexical, "gain")), **by_words
)


# %%
def recall_gain(results, a, b):
    """Recall under a minus recall under b. Each is a kind of query and a retriever."""
    one, other = (estimates.found_first(results, k, retrieval_method=m)["first"] for k, m in (a, b))
    return stats.difference(one - other)


by_meaning = {"model": embedder, "basis": first.basis, "evidence": "memory_recall"}
hinted = ("authors", "hybrid"), ("plain", "hybrid")
report.finding(
    "memory.hinted_queries",
    "Recall that the paper's retriever loses when queries carry no hint of their task",
    recall_gain(real, *hinted),
    placebo=recall_gain(first.placebo, *hinted).value,
    unit="points",
    **by_meaning,
)
apart = ("plain", "snippets"), ("plain", "embedding")
gained = recall_gain(real, *apart)
report.finding(
    "memory.snippet_embeddings",
    "Embedding a memory's prompts one by one changes how often a query finds it by "
    f"{100 * gained.value:+.1f} points",
    gained,
    placebo=recall_gain(first.placebo, *apart).value,
    unit="points",
    headline=True,
    **by_meaning,
)
theirs = "text == @papers.memory_text_mode and retriever == 'hybrid' and queries == 'authors'"
worst = recalls.query(theirs).nsmallest(1, "recall")
report.finding(
    "memory.worst_recall",
    f"The paper's retriever finds the memory of {worst['task'].item()} for "
    f"{worst['recall'].item():.0%} of its queries, the least of the five",
    stats.estimates(worst, "recall")[0],
    placebo=estimates.recall(first.placebo)["recall"][worst.index].item(),
    unit="share",
    headline=True,
    **by_meaning,
)
prevented, by_placebo = (
    stats.estimates(table.query("queries == 'off_topic'"), "prevented")[0]
    for table in (abstention, estimates.abstention(first.placebo))
)
report.finding(
    "memory.abstaining",
    "Harm that abstaining prevents on text that belongs to no task (nats a token)",
    prevented,
    placebo=by_placebo.value,
    evidence="memory_abstention",
    **first.about,
)
report.finish()

# %% [markdown]
# ## Try this
#
# Search the small store with queries of your own. Then see how often a task's memory is among the
# best two, three or four.
#
# ```python
# searched(topics, ["Is there a dining car?", "Two plus two?"], model)
# ```
#
# ```python
# sweep = memory.tables.retrieval_sweep(memory.Results.recorded())
# sweep.pivot(index="task_id", columns="top_k", values="topk_recall").round(2)
# ```
