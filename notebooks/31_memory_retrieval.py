# %% [markdown]
# # Finding the right memory for a query
#
# **The question.** A *memory* is a small set of numbers that adapts a frozen language model to one
# task ([the previous notebook](30_memory_controllers.ipynb) trains one). A store holds a memory for
# each of five tasks, and a query does not say which task it belongs to. Can a search find the right
# one?
#
# **The answer.** Usually. A search by shared words often fails if each memory is filed under only a
# description, and adding some of its training prompts repairs that. That is what the paper says.
# With those prompts, its full search finds the right memory for 98% to 100% of the queries of four
# tasks, but for only 48% of the fifth task's. On every task the memory that it finds is still
# better than none.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
top_k = 1  # a query counts as found if its own memory is among this many
alpha = 0.65  # the weight of meaning, against shared words, in the paper's search

# %%
import pandas as pd

from memfront import memory, report
from memfront.core import cache, stats
from memfront.memory import retrieval
from memfront.memory.analysis import contrasts, estimates
from memfront.memory.studies import lessons, recording

run = report.start("31_memory_retrieval", profile, out)
search = {"top_k": top_k, "hybrid_alpha": alpha}

# %% [markdown]
# ## Three ways to match a query
#
# Each memory is filed under a text, and a *retriever* scores how well a query matches each text.
# The memory's own numbers play no part. The paper has three retrievers.
#
# - The *lexical* one counts shared words, and weighs rare words more.
# - The *embedding* one compares meanings. A small sentence model turns each text into a vector, and
#   the score is the cosine of two vectors.
# - The *hybrid* one is the paper's default. It stretches both scores to run from 0 to 1 across the
#   memories, and mixes them:
#
# $$\text{hybrid} = \alpha \cdot \text{embedding} + (1 - \alpha) \cdot \text{lexical}.$$

# %%
report.source(retrieval.hybrid, retrieval.stretched)

# %% [markdown]
# Here are two memories, one filed under three questions about baking and one under three about
# trains. Each cell names the memory found, with its score.

# %%
filed = {
    "baking": ("How long do I bake bread?", "Why did my cake sink?", "Can I freeze pastry?"),
    "trains": ("When is the next train?", "Which platform for Leeds?", "Is the express late?"),
}
queries = ["My bread is too dense.", "Railway timetable, please.", "Who painted the Mona Lisa?"]
settings = lessons.settings(run, **search)
report.table("memory_demo_search", cache.call(lessons.searched, filed, queries, settings))

# %% [markdown]
# The second query shares no word with either memory, so only the retrievers that use meaning find
# it. The third belongs to neither. The embedding score shows that, but stretching hides it: the
# hybrid retriever always gives some memory a high score.
#
# ## On the paper's five tasks
#
# The tasks are arithmetic (GSM8K), Python programs (MBPP), continuing a story (HellaSwag), science
# questions (ARC-Easy) and yes-or-no questions on a passage (BoolQ). Each has 64 queries, in the
# authors' wording. *Recall* is the share of them that find their own memory, and a guesser would
# get one in five. The fourth retriever, *snippets*, is ours: it embeds each stored prompt on its
# own.

# %%
runs = recording.benchmarks(run)
real = runs[0].real
recalls = estimates.recall(real, **search).assign(basis=runs[0].basis)
drawn = recalls.query("queries == 'authors' and text != 'descriptor_full' and task != 'all'")
place = "first" if top_k == 1 else f"among the best {top_k}"
title = f"How often a query's own memory comes {place}, by what it is filed under"
alt = "Recall for five tasks and four retrievers, with descriptions alone and with prompts."
report.figure("memory_recall_by_task", memory.plots.recall(drawn, title), alt)

# %% [markdown]
# On the left, each memory is filed under a one-line description, and the lexical retriever fails on
# GSM8K, ARC-Easy and BoolQ. A question about the price of eggs does not contain the words
# "grade-school math". On the right, stored prompts repair most of that. BoolQ stays hard for the
# retrievers that use meaning, since its passages can be about anything. Here are the paper's two
# examples in numbers.

# %%
lexical = pd.DataFrame(contrasts.stored_prompts(real, **search)).assign(basis=runs[0].basis)
report.table("memory_lexical", lexical, show=memory.plots.in_words(lexical, ".0%"))

# %% [markdown]
# ## Does the memory that is found help?
#
# Now each query takes whichever memory the paper's default search finds, right or wrong. The *loss*
# says how surprised the model is by the right answer, in nats a token. The table gives how far it
# falls from having no memory, and from *scrambled* memories, whose numbers are in a random order.
# These losses were recorded at the paper's settings.

# %%
falls = contrasts.by_model(runs, contrasts.falls, "retrieved_query_memory")
report.table("memory_retrieved", falls, show=memory.plots.in_words(falls))

# %% [markdown]
# Every interval lies above zero. BoolQ gains about half of what its own memory would give it, as
# half of its queries take another memory.
#
# ## A retriever of your own
#
# Any function of the scores can be the retriever. The hybrid one stretches before it mixes. Would
# the plain scores, simply added, do better? The authors' queries for three tasks carry words that
# give the task away, such as "Python code generation task". So we also try *plain* queries, which
# are only the question.


# %%
def added(scores):
    return scores.lexical + scores.embedding


def hybrid(scores):
    return retrieval.hybrid(scores, alpha)


rows = []
for kind in ("authors", "plain"):
    ours, theirs = (real.retrieve(retriever, kind)["right"] for retriever in (added, hybrid))
    gain = stats.columns("gain", stats.difference(ours - theirs))
    rows.append({"queries": kind, "hybrid": theirs.mean(), "added": ours.mean()} | gain)
own = pd.DataFrame(rows)
report.table("memory_own_retriever", own, ".0%", show=stats.readable(own, "+.0%"))

# %% [markdown]
# It makes no clear difference: with either kind of query, the interval of the gain includes zero.
#
# ## Checks
#
# This is the recall of each retriever over all five tasks, with both kinds of query. A memory can
# also be filed under its prompts with their right completions. Below are three paired differences
# in recall, of which the first and the last are on plain queries.

# %%
overall = stats.readable(recalls.query("task == 'all'"), ".0%").replace(
    {"text": memory.plots.TEXTS}
)
shown = overall.pivot(index=["text", "queries"], columns="retriever", values="recall")
report.table("memory_recall", recalls, show=shown.rename_axis(index={"text": "filed under"}))
gains = pd.DataFrame(contrasts.retrievers(runs[0], **search))
shown = memory.plots.in_words(gains, "+.0%")[["comparison", "gain"]]
report.table("memory_recall_gains", gains, "+.0%", show=shown)

# %% [markdown]
# So the hints in the authors' queries flatter their retriever. And once prompts are stored, shared
# words alone do at least as well as the paper's default. What a search should do with a query that
# has no memory is in [the notebook of checks](34_memory_checks.ipynb).
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# See which tasks our own retriever finds hardest. Or set the parameter `top_k` to 2, and see how
# often BoolQ's memory comes second.
#
# ```python
# real.retrieve("snippets").groupby("task")[["right"]].mean()
# ```
