# %% [markdown]
# # What happens when memories are combined?
#
# **The question.** A *memory* adapts a frozen language model to one task, by multiplying each of
# the model's internal signals by a *gate* close to one ([notebook 30](30_memory_controllers.ipynb)
# trains one). The paper also adds several memories together. Does the sum keep what each of them
# learnt?
#
# **The answer.** Only in part. The sum of five memories keeps nearly all of the gain on two tasks,
# and loses most of it on the other three. On one of those it is not measurably better than no
# memory, so we cannot say that it helps every task. The paper names two possible causes. The sum
# does hit a limit on the gates, though the paper's own check would miss it, and we have not shown
# that this is what does the harm. We could not show the other cause, that like memories get in each
# other's way.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
gates = 21000  # the most gates that each of the example's two memories may have
cap = 0.05  # the largest logarithm of a gate
steps = 8  # of the example's training; the paper takes 240 on its larger tasks
seed = 0  # draws the example's dates and names

# %%
import numpy as np

from memfront import memory, report
from memfront.core import cache
from memfront.memory.analysis import contrasts, estimates, follow_ups, geometry
from memfront.memory.studies import lessons, recording

run = report.start("32_memory_failure_modes", profile, out)
settings = lessons.settings(run, gates=gates, max_log_gate=cap, steps=steps)

# %% [markdown]
# ## Two memories at once
#
# Gates multiply, so their logarithms $s_i$ add. The paper adds them, and clips the sum to the *cap*
# $c$, which is the largest logarithm that a single memory may have:
#
# $$s = \mathrm{clip}\Big(\sum_i s_i,\, -c,\, c\Big).$$

# %%
report.source(memory.compose)

# %% [markdown]
# We train one memory to rewrite dates and one to shorten names. Then we give the model prompts that
# neither has seen, under each memory and under their sum.

# %%
dates, names = lessons.dates(seed), lessons.names(seed)
two = {"dates": memory.fit(dates[:32], settings), "names": memory.fit(names[:32], settings)}
tried = {f"memory of {task}": gates_of_task for task, gates_of_task in two.items()}
tried["their sum"] = memory.compose(list(two.values()))
replies = cache.call(lessons.first_lines, settings.model, tried, dates[-2:] + names[-2:])
report.table("memory_demo_sum", replies)

# %% [markdown]
# After so short a training the replies are rough, but each memory attempts its own task. The sum
# writes both dates in the right form. It shortens one name, and answers the other with a date.
#
# ## The sum of five
#
# The paper's five tasks are arithmetic (GSM8K), Python programs (MBPP), continuing a story
# (HellaSwag), science questions (ARC-Easy) and yes-or-no questions (BoolQ). The *loss* says how
# surprised the model is by the right answers, so lower is better. These are the losses of a
# recorded run, on 64 unseen rows of each task. The parameters above do not change it.

# %%
runs = recording.benchmarks(run)
real, model = runs[0].real, runs[0].name
compared = ("gold_memory", "composed_all_memories")
changes = estimates.controls(real, compared, all_rows=True)
title = f"Each task under its own memory, and under the sum of all five\n({model})"
alt = "The change in loss on five tasks, under the task's own memory and under the sum."
report.figure("memory_composition", memory.plots.conditions(changes, compared, title), alt)

# %% [markdown]
# On ARC-Easy and BoolQ the two dots lie close together. On the other three the sum's dot lies near
# the line of no change. The table gives the fall in loss under the sum, from no memory and from
# *scrambled* memories, whose numbers are in a random order. MBPP's interval includes zero.

# %%
falls = contrasts.by_model(runs, contrasts.falls, "composed_all_memories")
report.table("memory_sum_gains", falls, show=memory.plots.in_words(falls))

# %% [markdown]
# ## The first suspect: the sum hits the cap
#
# Whatever is clipped is lost, which the paper calls *saturation*. Its check is the share of gates
# that have reached the cap. But the authors' script takes that reading for each single memory,
# before it adds them. Here it is for the single memories, for their sum, and for two kinds of mean.
# The *sign-elected* mean averages only those memories that push a gate the way their sum does.

# %%
at_cap = geometry.at_cap(real.memories).assign(**runs[0].about)
shown = memory.plots.in_words(at_cap)[["memory", "gates_at_the_cap"]]
report.table("memory_saturation", at_cap, ".0%", show=shown)

# %% [markdown]
# No single memory has a gate at the cap, while a third of the sum's gates are there. So the paper's
# output would say that all is well. That needs no model to see: take two memories whose gates all
# stand at three fifths of the cap.

# %%
single = lessons.uniform(0.6, cap)
each, together = (
    geometry.describe(m)["clip_frac_active"] for m in (single, memory.compose([single] * 2))
)
shares = {"at the cap, in either one": each, "at the cap, in their sum": together}
report.table(
    "memory_saturation_by_hand", shares | {"what the check misses": together - each}, ".0%"
)

# %% [markdown]
# ## The second suspect: two memories use the same gates
#
# Think of a memory as one long vector. The *cosine* of two memories is 1 if they point the same
# way, and 0 if they are unrelated. The paper expects two memories with a high cosine to get in each
# other's way, which it calls a *collision*. Its five tasks have cosines near zero, so we trained
# pairs that are alike, three times each: two halves of MBPP, and ARC-Easy with its harder sibling
# ARC-Challenge. Every memory is summed with a like one and with an unlike one.

# %%
studies = recording.studies("lookalikes", run)
title = f"What a sum of two memories costs, against their cosine\n({studies[0].name})"
plot = memory.plots.collisions(follow_ups.collisions(studies[0].rows), title)
report.figure("memory_lookalikes", plot, "The rise in loss under a sum, against the cosine.")
collisions = contrasts.by_model(studies, contrasts.collision)
labels = {
    "alike_memories": "rise in loss with a like memory",
    "unlike_memories": "with an unlike one",
}
shown = memory.plots.in_words(collisions, "+.3f").rename(columns=labels)
report.table("memory_collisions", collisions, ".3f", show=shown)

# %% [markdown]
# The dots on the right are like pairs, and the crosses on the left are unlike ones. Both lose about
# as much, and the interval of the difference includes zero. So these tasks neither show nor rule
# out that the cosine predicts the loss. [The notebook of checks](34_memory_checks.ipynb) has a pair
# that was built to collide, and does.
#
# ## A rule of your own
#
# Any function of the stacked log-gates can combine memories. If clipping is the trouble, a rule
# that never exceeds the cap should do better. This one keeps, at each gate, the memory that moves
# it most. We score it on the dates and names that neither memory has seen.


# %%
def strongest(log_gates):
    return np.take_along_axis(log_gates, np.abs(log_gates).argmax(0)[None], 0)[0]


rules = {"the sum": "sum", "the mean": "mean", "the strongest": strongest}
combined = {name: memory.compose(list(two.values()), rule=rule) for name, rule in rules.items()}
unseen = {"dates": dates[32:], "names": names[32:]}
losses = lessons.losses(settings, {"no memory": None} | two | combined, unseen)
report.table("memory_own_rule", losses, ".1f")

# %% [markdown]
# At the paper's values, all three rules keep most of the gain on both tasks, and our own keeps a
# little more on the names. Eight rows a task can only suggest that. On the paper's five tasks, the
# mean does worse than the clipped sum, as the notebook of checks shows. So avoiding the cap is not
# enough.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# How many memories does it take to reach the cap? Combine only two, and then three.
#
# ```python
# some = {task: real.memories[task] for task in ["gsm8k", "mbpp"]}
# memory.plots.saturation(some, "The log-gates of two memories combined");
# ```
