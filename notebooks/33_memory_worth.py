# %% [markdown]
# # Does a memory give better answers, and is it worth it?
#
# **The question.** A *memory* is a small set of numbers that adapts a frozen language model to one
# task ([notebook 30](30_memory_controllers.ipynb) trains one). The paper measures only how probable
# the right answers become. Does the model also give more right answers, and does a memory beat the
# usual ways to teach a model?
#
# **The answer.** It gives more right answers, but we did not find it better than the usual ways. On
# science questions, a memory raises a 1.7B model from 50% right to 72%. About half of that gain
# comes from learning only the form of an answer, and four examples in the prompt do a little better
# still. On three generated skills, we cannot tell a memory apart from LoRA, which is the usual way
# to fine-tune a model cheaply. These questions are ours, and the paper claims nothing about them.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
steps = 8  # of the example's training
shots = 2  # the examples that its rival gets in the prompt
seed = 0  # draws the example's dates

# %%
import pandas as pd

from memfront import memory, report
from memfront.core import cache, plots, style
from memfront.core.profiles import Profile
from memfront.memory.analysis import contrasts, follow_ups
from memfront.memory.studies import lessons, recording, worth
from memfront.memory.tasks.examples import after_shots

run = report.start("33_memory_worth", profile, out)

# %% [markdown]
# ## One example
#
# We teach our smallest model to rewrite dates, from 32 examples, as in notebook 30. The simplest
# rival needs no training: it puts a few of those examples before the prompt. Here are the replies
# for four other dates.

# %%
settings, dates = lessons.settings(run, steps=steps), lessons.dates(seed)
tried = {"no memory": None, "with the memory": memory.fit(dates[:32], settings)}
replies = cache.call(lessons.first_lines, settings.model, tried, dates[-4:])

prompted = after_shots(dates[-4:], dates[:shots])
rival = cache.call(lessons.first_lines, settings.model, {"reply": None}, prompted)
report.table("memory_demo_trial", replies.assign(with_examples=rival.reply))

# %% [markdown]
# The model alone does not give the form. Either kind of help brings the replies nearer to it, and
# gets a date or two right. So short a lesson cannot say which is better. That takes the larger
# experiments below.
#
# ## A skill, or only the form of an answer?
#
# A model can seem to improve just by learning that a short answer comes next. To separate that, we
# also train a memory on the same questions with their answers *shuffled*, so that only the form is
# left to learn. The model is SmolLM2-1.7B. It answers 200 science questions (ARC-Easy) and 200
# yes-or-no questions (BoolQ), and each memory is trained three times.

# %%
studies = recording.studies("skill", run)
accuracy = memory.plots.in_words(pd.DataFrame(follow_ups.accuracies(studies[0].rows)))
with style.applied():
    panels = style.panels(2, size=(9.0, 3.6), sharey=True)
    for ax, (task, own) in zip(panels, accuracy.groupby("task"), strict=True):
        plots.dots(own, "accuracy", "help", ax=ax).set(title=task, xlim=(0, 1))
        ax.set_xlabel("right answers (95% interval)")
        style.percent(ax.xaxis)
    ax.tick_params(labelleft=False)
    ax.figure.suptitle(f"Right answers of {studies[0].name}, by the help that it gets")
report.figure("memory_skill_accuracy", ax, "Accuracy on two tasks, for six kinds of help.")

# %% [markdown]
# On ARC-Easy the memory lies above the memory of shuffled answers, and just below the examples in
# the prompt. On BoolQ all three lie close to always giving the commonest answer. The table gives
# the memory's lead over each, on the same questions. Its intervals cover the questions and the
# trainings.

# %%
skills = contrasts.by_model(studies, lambda study: follow_ups.skills(study.rows))
leads = {"gain": "over no memory", "memory_beyond_commonest": "over the commonest answer"}
leads |= {"beyond_shuffled": "over shuffled answers", "beyond_few_shot": "over four examples"}
shown = memory.plots.in_words(skills, "+.1%").filter(["model", "task", *leads])
report.table("memory_skill", skills, show=shown.rename(columns=leads))
science = accuracy.query("task == 'ARC-Easy'").assign(series="", memory=accuracy.help)
report.tradeoff(science, "A memory helps, and so do examples", "", "science questions answered")

# %% [markdown]
# So on ARC-Easy true answers teach something that shuffled ones do not. It need not be new
# knowledge, since examples in the prompt bring out more. On BoolQ we cannot tell.
#
# ## Against LoRA
#
# *LoRA* trains a small matrix that is added to some of the model's weights, and its *rank* sets its
# size. We compare ranks 1 and 8 with a memory, on SmolLM2-135M and three generated skills: writing
# citations, converting clock times, and converting grams. Each method reads the same 200 examples,
# at the best of several learning rates, and is trained eight times. A reply counts only if it is
# exact.

# %%
plan = recording.plan("rivals", Profile("full"))
contests = {
    each: worth.with_commonest(plan, each.rows) for each in recording.studies("rivals", run)
}
first = next(iter(contests))
costs = follow_ups.worth(contests[first])
title = f"Exact replies, and two costs, for a memory and for LoRA ({first.name})"
alt = "For each skill: exact replies, bytes stored and training time."
report.figure("memory_rival_costs", memory.plots.worth(costs, title), alt)

# %% [markdown]
# The left panel shows the three methods close together, except that LoRA of rank 1 leads on
# citations. The memory is the smallest to store, and all three take about as long to train. Here is
# the memory's lead over each rank, averaged over the three skills. A guesser, who always gives the
# commonest answer, gets none right.

# %%
rivals = contrasts.by_model(contests, lambda study: contrasts.rivals(contests[study]))
shown = memory.plots.in_words(rivals, "+.1%")
report.table("memory_rival_leads", rivals, show=shown)

# %% [markdown]
# Both intervals include zero. We had planned to call a memory a match for LoRA if it is at most 5
# points behind, and neither interval settles that. One of the memory's best learning rates was also
# the highest that we tried, so a better one may exist.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Here are the numbers behind the last figure. For a file of your own,
# `memfront memory add FILE --hold-out 0.25` trains a memory and says whether it helped.
#
# ```python
# costs[["task", "method", "exact", "worst_seed", "best_seed", "stored_bytes"]].round(2)
# ```
