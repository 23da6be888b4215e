# %% [markdown]
# # A task stored as gates on a frozen model
#
# **The question.** Can a language model be taught a task without changing any of its weights? Paper
# 3 tries it by learning about twenty thousand numbers, each of which slightly turns one of the
# model's internal signals up or down. Such a set of numbers is a *memory*. The code also calls it a
# *controller*.
#
# **The answer.** Yes, in the sense that the paper measures. On each of five tasks, the task's own
# memory makes the right answers more probable to the model, and it does so more than any other
# task's memory. The paper gives no figures, so this is a test of its method on a smaller model,
# SmolLM2-135M. Whether the model also gives more right answers is the subject of
# [a later notebook](33_memory_worth.ipynb).

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
gates = 21000  # the most gates that the example's memory may have
cap = 0.05  # the largest logarithm of a gate
steps = 8  # of the example's training; the paper takes 240 on its larger tasks
seed = 0  # draws the example's dates

# %%
from memfront import memory, report
from memfront.core import cache
from memfront.memory.analysis import contrasts
from memfront.memory.gates import gate
from memfront.memory.model import fitting, gated
from memfront.memory.studies import lessons, recording

run = report.start("30_memory_controllers", profile, out)
settings = lessons.settings(run, gates=gates, max_log_gate=cap, steps=steps)

# %% [markdown]
# ## What a gate is
#
# A transformer is a stack of *blocks*. For each token, a block hands the next one a vector $h$,
# whose coordinates are called *channels*. A *gate* multiplies one channel after one block by a
# number close to one, which is the same for every token:
#
# $$h \leftarrow h \, e^{s}, \qquad s = c \tanh(r).$$
#
# We call $s$ the *log-gate*. Training changes only $r$, and the *cap* $c$ keeps $s$ small. With
# the paper's cap of 0.05, no channel moves by more than about 5%.

# %%
title = "Each gate turns one channel up or down a little"
alt = "Five arrows run from one block to the next, and each passes a factor close to one."
report.figure("memory_gate", memory.plots.gate_diagram(cap, title), alt)
report.source(gate)

# %% [markdown]
# ## One memory, from start to finish
#
# Here is a small task: rewrite a date. The prompt does not say how, so the model cannot know until
# it is taught. The text that should follow a prompt is its *completion*.

# %%
dates = lessons.dates(seed)
report.table("memory_demo_rows", lessons.as_table(dates[:3]))

# %% [markdown]
# Training lowers the *loss*, which says how surprised the model is by the right completions. It is
# their negative log-likelihood, in nats for each of their $T$ tokens. A loss of 0 is certainty.
#
# $$L = -\frac{1}{T} \sum_t \log p(y_t \mid \text{prompt}, y_{<t}).$$
#
# Each step takes the slope of the loss in every log-gate, and moves $r$ by the optimiser Adam. This
# is the code that runs, here and in the benchmark below, where $r$ is called `raw`. You can skip it
# and still follow the rest.

# %%
report.source(gated.GatedModel.gradient, fitting.update)

# %%
for_dates = memory.fit(dates[:32], settings)
first, last = for_dates.curve[0], for_dates.curve[-1]
title = f"Training {len(for_dates.positions):,} gates takes the loss from {first:.1f} to {last:.1f}"
alt = "The loss on the dates at each step of training."
report.figure("memory_training", memory.plots.training(for_dates.curve, title), alt)

# %% [markdown]
# The loss falls within a few steps, and wobbles since each step measures it on a new batch of four
# dates. If there are fewer gates than channels, the authors' code first gives them to the channels
# that the loss depends on most. Our small model has only 17,280 channels in all, so with the
# paper's 21,000 gates every channel gets one.
#
# Now we give the model dates that it was not trained on, without the memory and with it.

# %%
tried = {"no memory": None, "with the memory": for_dates}
replies = cache.call(lessons.first_lines, settings.model, tried, dates[-4:])
report.table("memory_demo_replies", replies)

# %% [markdown]
# Without the memory the model does not know what is wanted. With it, the replies take the right
# form, though after so short a training some digits are still wrong. In JupyterLab you can weaken
# the memory, and see the reply to the last date change. A strength of 0 is no memory.


# %%
def reply(strength):
    scaled = {"reply": memory.compose([for_dates], [strength])}
    return cache.call(lessons.first_lines, settings.model, scaled, dates[-1:]).reply[0]


report.explore(reply, alt="The reply to one date.", strength=[1.0, 0.5, 0.25, 0.0])

# %% [markdown]
# ## The paper's benchmark
#
# The paper trains one memory for each of five tasks:
#
# - GSM8K, which is school arithmetic;
# - MBPP, which is short Python programs;
# - HellaSwag, which is continuing a story;
# - ARC-Easy, which is multiple-choice science questions;
# - BoolQ, which is yes-or-no questions on a passage.
#
# It then applies every memory to 64 unseen rows of every task. That takes about an hour, so we read
# the losses of a recorded run, whose settings the parameters above do not change.

# %%
runs = recording.benchmarks(run)
real, model = runs[0].real, runs[0].name
selectivity = memory.tables.selectivity_summary(real)
own_is_best = (selectivity["gold_vs_best_wrong_margin"] > 0).all()
title = "Each task is helped most by its own memory" if own_is_best else "Each memory on each task"
grid = memory.plots.cross_task(memory.tables.cross_task_nll(real), f"{title}\n({model})")
alt = "The change in loss, with a row for each task and a column for each memory."
report.figure("memory_cross_task", grid, alt, key=True)

# %% [markdown]
# Read the grid by rows. Blue is a lower loss than with no memory, and the bold cell is the task's
# own memory. In every row the bold cell is the lowest. ARC-Easy and BoolQ also gain from some wrong
# memories, so part of their gain has nothing to do with the task.
#
# The grid gave each change as a share of the loss. The paper's `summary.csv` gives it in nats a
# token, as below. Its last two columns are for a memory that a search has found, and for all five
# added together, which are the subjects of the next two notebooks. Brackets hold 95% intervals,
# paired by row.

# %%
summary = memory.tables.summary(real)
report.table("memory_summary", summary, ".2f", show=memory.plots.by_condition(summary))

# %% [markdown]
# ## How sure is this?
#
# A memory might help just because it disturbs the model. So we also score *scrambled gates*, which
# are the same values dealt out to the channels at random. The first table gives how far the loss
# falls from no memory, and from scrambled gates, so higher is better. Its last line is the worst of
# the five tasks. The second gives the *margin*, which is how much lower the loss is under the
# task's own memory than under the best wrong one.

# %%
falls = contrasts.by_model(runs, contrasts.falls, "gold_memory")
report.table("memory_own_gains", falls, show=memory.plots.in_words(falls))
margins = contrasts.by_model(runs, contrasts.margins)
shown = memory.plots.in_words(margins).drop(columns="beyond_scrambled")
report.table("memory_selectivity", margins, show=shown)

# %% [markdown]
# Even the least fall and the least margin have intervals well above zero. Those intervals cover the
# choice of test rows. Each task was trained only once, so they do not cover the luck of training.
# [The notebook of checks](34_memory_checks.ipynb) shows that much simpler means get most of this
# fall in loss on two of the tasks.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Look at the whole memory for dates. Then set the parameter `gates` to 500, run all cells, and see
# which channels get them.
#
# ```python
# memory.plots.log_gates(for_dates, "The memory for dates");
# ```
