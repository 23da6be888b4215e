# %% [markdown]
# # Controllers: a skill stored as a few thousand gates
#
# **The question.** Can a language model learn a task without changing a single weight? And can
# what it learnt be kept in a small file, a *memory*, that helps that task more than any other?
#
# **The answer.** Yes, as measured by loss. On all five of the paper's benchmarks, a task's own
# memory does better than no memory and better than every other task's. But on the two where it
# gains most, a memory fitted on shuffled answers gains nearly as much: what it learns there is the
# form of an answer. The paper gives a protocol and no figures. We ran it on a smaller model than
# theirs, with 135 million parameters.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
import itertools
import random
from dataclasses import replace

import pandas as pd

from memfront import memory, report
from memfront.core import cache, stats
from memfront.memory import gates
from memfront.memory.analysis import estimates, follow_ups
from memfront.memory.model import evaluation, fitting
from memfront.memory.settings import CONTROLS
from memfront.memory.studies import recording

run = report.start("30_memory_controllers", profile, out)
settings = memory.Settings.for_profile(run if run.smoke else replace(run, name="quick"))
settings = settings.change(steps=settings.recipe.steps // 2, train_batch_size=4, score_batches=1)

# %% [markdown]
# ## A gate
#
# A transformer passes a vector $h$ for each token from one block to the next. This is the
# *residual stream*, and each of its coordinates is a *channel*. A *gate* multiplies channel $c$
# after block $l$ by a number close to one, the same at every token:
#
# $$h_{l,c} \leftarrow h_{l,c}\, e^{s_{l,c}}, \qquad s = 0.05 \tanh(\mathrm{raw}).$$
#
# We call $s$ the log-gate and 0.05 the *cap*: no channel moves by more than about 5%. A
# *controller* is a set of gates. To apply one, put a hook on each block, and take the hooks off
# afterwards.

# %%
report.source(memory.Controller.dense, gates.gate, memory.attach)

# %% [markdown]
# ## Fitting one
#
# Here are two small tasks. Each shortens something, and neither prompt says how, so the model
# cannot know until it is taught.

# %%
rng = random.Random(seed)
months = ["January", "February", "March", "April", "May", "June", "July", "August", "September"]
dates = [
    memory.Example(f"{day} {months[month - 1]} {year} ->", f" {year}-{month:02}-{day:02}\n")
    for year, month, day in rng.sample(
        list(itertools.product(range(1950, 2030), range(1, 10), range(1, 29))), 40
    )
]
given = ["Anna", "Ben", "Clara", "David", "Emma", "Frank", "Grace", "Henry", "Julia", "Mark"]
family = ["Stone", "Baker", "Wood", "Hill", "Young", "King", "Scott", "Green", "Price", "Ward"]
names = [
    memory.Example(f"{first} {last} ->", f" {last}, {first[0]}.\n")
    for first, last in rng.sample(list(itertools.product(given, family)), 48)
]
rows = [(e.prompt, e.completion.strip()) for e in (*dates[:2], *names[:2])]
report.table("memory_demo_rows", pd.DataFrame(rows, columns=["prompt", "completion"]))

# %% [markdown]
# The loss is the *negative log-likelihood* (NLL) of the completions, in nats for each token. A
# small penalty keeps the gates near one:
#
# $$L = -\frac{1}{T} \sum_t \log p(y_t \mid x, y_{<t}) + \lambda \, \overline{s^2}.$$
#
# Backpropagation gives $\partial L / \partial s$, the chain rule turns that into the gradient in
# $\mathrm{raw}$, and Adam takes a step. The model's weights never move.

# %%
report.source(fitting.update)

# %%
for_dates = memory.fit(dates[:32], settings)
for_names = memory.fit(names[:32], settings)
report.figure(
    "memory_log_gates",
    memory.plots.log_gates(for_dates, "The whole memory for dates"),
    alt="A grid of log-gates, with a row for each block of the model and a column for each "
    "channel. Positive and negative values are scattered over all of it.",
)

# %% [markdown]
# ## Two memories at once
#
# Gates multiply, so their logarithms add. The paper adds them, with a weight $w_i$ for each
# memory, and clips the sum to the cap $c$ of a single one:
#
# $$s = \mathrm{clip}\Big(\sum_i w_i s_i,\, -c,\, c\Big).$$

# %%
report.source(memory.compose)

# %% [markdown]
# Now we load the model as any user of `transformers` would, and give it prompts that were not in
# training: with no memory, with each memory, and with their sum. These fits took seconds, so expect
# the right form more often than the right answer. A sum need not keep either skill, which
# [a later notebook](32_memory_failure_modes.ipynb) looks into.


# %%
def first_lines(name, controllers, prompts):
    import transformers

    transformers.logging.disable_progress_bar()
    commit = controllers["dates"].identity.model_revision
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=commit)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, revision=commit, dtype="float32"
    )
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    replies = {"prompt": prompts}
    for label, controller in controllers.items():
        with memory.attach(model, controller):
            written = model.generate(**batch, max_new_tokens=12, do_sample=False)
        texts = tokenizer.batch_decode(written[:, batch.input_ids.shape[1] :], True)
        replies[label] = [text.strip().partition("\n")[0] for text in texts]
    return pd.DataFrame(replies)


controllers = {"no memory": None, "dates": for_dates, "names": for_names}
controllers["their sum"] = memory.compose([for_dates, for_names])
prompts = [e.prompt for e in (*dates[-2:], *names[-2:])]
replies = cache.call(first_lines, settings.model.name, controllers, prompts)
report.table("memory_demo_replies", replies)

# %% [markdown]
# ## How many gates does a task need?
#
# Before it fits, the paper scores every position by how much the loss depends on it, over the
# tokens of a few training batches, and keeps the highest:
#
# $$\mathrm{score}_{l,c} = \sum_{\mathrm{tokens}} \left| h_{l,c}\,
# \frac{\partial L}{\partial h_{l,c}} \right|.$$
#
# It keeps 21,000, which is 98% of its model's positions and more than ours has. So there the score
# decides next to nothing. Here we keep fewer, and measure the loss on names that were held out.

# %%
fewer = [memory.fit(names[:32], settings.change(gates=count)) for count in (500, 5000)]
sized = {0: None} | {len(c.positions): c for c in (*fewer, for_names)}
asked = [evaluation.Request(str(count), "names", c, names[32:]) for count, c in sized.items()]
scored = evaluation.by_row(evaluation.evaluate(asked, settings.model, settings.recipe.max_length))
sweep = pd.DataFrame(
    {"gates": count}
    | stats.columns("nll", estimates.level(scored.loc[str(count)]))
    | stats.columns("accuracy", estimates.level(scored.loc[str(count)], "hits"))
    for count in sized
)
falls = sweep["nll"].is_monotonic_decreasing
report.figure(
    "memory_gate_sweep",
    memory.plots.gate_sweep(sweep, "More gates hold more" if falls else "Loss against gates"),
    alt="Held-out loss on the names task, from no gates to a gate at every position.",
)
curve = sweep.assign(series="scored gates", memory=sweep["gates"])
curve = curve.assign(low=sweep["accuracy_low"].clip(0), high=sweep["accuracy_high"].clip(upper=1))
report.tradeoff(curve, "Controller memories", "gates", "token accuracy")

# %% [markdown]
# ## The paper's benchmark
#
# The paper fits one memory for each of five tasks: school arithmetic (GSM8K), short Python programs
# (MBPP), continuing a story (HellaSwag), science questions (ARC-Easy) and yes-or-no questions on a
# passage (BoolQ). `memory.run` does all of it, which takes about an hour. So only the `full` and
# `paper` profiles compute it, and the others work from the row-by-row numbers of a recorded run.
#
# That run used samples of the benchmarks. Its HellaSwag and BoolQ rows come from the validation
# splits, cut in two by source and by passage, and nine in ten of those HellaSwag rows are video
# captions. Its recipe is not the authors': the model is smaller, and the fit shorter and bolder.

# %%
if run.real_data:
    real = memory.run(memory.Settings.for_profile(run, seed=seed, controls=CONTROLS))
else:
    real = memory.Results.recorded()
basis = "computed" if run.real_data else "recorded"

labels = {"model": "model", "dtype": "precision", "train_per_task": "training rows a task"}
labels |= {"eval_per_task": "evaluation rows a task", "steps": "steps"}
labels |= {"train_batch_size": "rows a step", "lr": "learning rate"}
recipes = {"authors": memory.Settings(), basis: real.settings, "generated": settings}
recipes = pd.DataFrame({name: recipe.flat() for name, recipe in recipes.items()})
recipes = recipes.loc[list(labels)].astype(str).rename(index=labels).rename_axis("setting")
shown = recipes[["authors", basis]].set_axis(["the authors'", "ours"], axis="columns")
report.table("memory_recipe", recipes, show=shown)

# %% [markdown]
# The table gives each task's NLL with no memory, and its change under the task's own memory, under
# the one that each row's query retrieves (the subject of the next notebook), and under the sum of
# all five. Brackets hold 95% intervals, paired by row.

# %%
outputs = {name: table(real) for name, table in memory.tables.AUTHORS.items()}
summary = outputs["summary"]
labels = {"gold_memory": "own memory", "retrieved_query_memory": "retrieved memory"}
labels |= {"composed_all_memories": "sum of all"}
changes = stats.readable(summary, "+.2f").set_index(["task_id", "condition"])
shown = changes["nll_delta_vs_base"].unstack()[list(labels)].rename(columns=labels)
shown.insert(0, "NLL with none", changes["nll"].xs("base", level="condition"))
shown = shown.loc[real.tasks].rename_axis(index="task", columns=None)
report.table("memory_summary", summary, ".2f", shown)

# %% [markdown]
# ### Every memory on every task
#
# Read the grid by rows: the bold cell is the task's own memory. In the recording, ARC-Easy and
# BoolQ gain from most wrong memories too. That is a first sign that some of their gain has nothing
# to do with the task.

# %%
selectivity = outputs["selectivity_summary"]
selective = (selectivity["gold_vs_best_wrong_margin"] > 0).all()
title = "Each task is helped most by its own memory" if selective else "Every memory on every task"
report.figure(
    "memory_cross_task",
    memory.plots.cross_task(outputs["cross_task_nll"], title),
    alt="A grid of the change in NLL, with a row for each of five benchmarks and a column for each "
    "memory. The diagonal holds each task's own memory.",
    key=True,
)

# %%
labels = {"eval_task": "task", "gold_delta": "change under its own memory"}
labels |= {"best_wrong_memory": "best wrong memory", "gold_vs_best_wrong_margin": "own lead"}
shown = stats.readable(selectivity)[list(labels)].rename(columns=labels)
report.table("memory_selectivity", selectivity, show=shown)

# %% [markdown]
# ## A skill, or only a format?
#
# A chat model that is given a bare prompt does not expect a one-word answer. Merely learning that
# one comes next lowers the loss a great deal. The paper has no control for this, so we add three.
#
# One *pooled* controller gets the training budget of a single memory, shared among all five tasks.
# *Two examples* from the training rows go into the prompt, with no controller at all. Both are
# scored on only the first rows of each task.

# %%
controls = estimates.controls(real)
shares = [
    estimates.share_of_gain(real, task, control)
    for task in ("arc_easy", "boolq")
    for control in ("pooled", "two_shot")
]
most = all(share.value > 0.5 for share in shares)
title = "On ARC-Easy and BoolQ, simpler means get most of the gain" if most else "Simpler means"
report.figure(
    "memory_format_controls",
    memory.plots.conditions(controls, estimates.FORMAT_CONTROLS, title),
    alt="Change in NLL on five benchmarks under the task's own memory, one pooled controller and a "
    "prompt with two examples.",
)

# %% [markdown]
# Those two have seen true answers, so they do not isolate format. The third control does. It fits
# the memory again after *shuffling* which choice is called right, so that nothing but the form of
# an answer is left to learn, and it is scored on every evaluation row. In the recording it gets
# almost all of the fall in loss, and true answers add no accuracy that these rows can tell from 0.

# %%
shuffled = recording.obtain("shuffled", run)
print(shuffled)
formats = follow_ups.format_shares(shuffled.rows)
report.table("memory_shuffled", formats, ".0%", stats.readable(formats, ".0%"))

# %% [markdown]
# ### Is a lower loss a better answer?
#
# We also let the model write its answers to those first rows, and mark them. MBPP is left out,
# since marking it would mean running generated code, and so is HellaSwag, where many endings would
# do. In the recording no GSM8K answer is right, with or without the memory that lowers its loss.

# %%
written = estimates.answers(real)
labels = {"base": "right with no memory", "gold_memory": "right with its own"}
report.table("memory_answers", written, show=stats.readable(written, ".0%").rename(columns=labels))

# %% [markdown]
# ### Does the score choose good gates?
#
# Here are 5,000 scored gates against 5,000 drawn at random, after a shorter fit on two tasks.

# %%
shown = stats.readable(controls[controls["condition"].isin(estimates.GATE_CONTROLS)])
shown = shown.pivot(index="task", columns="condition", values="vs_base").rename_axis(columns=None)
labels = {f"{kind}_gates": f"change in NLL, {kind} gates" for kind in ("scored", "random")}
report.table("memory_controls", controls, show=shown.rename(columns=labels))

# %% [markdown]
# ## Claims
#
# The paper states no figure, so these are our readings of what it expects its protocol to show.
# They rest on the five benchmarks alone. The intervals cover the draw of evaluation rows, and not
# the luck of a fit.

# %%
ours = {"own_setup": False, "basis": basis, "evidence": "memory_selectivity"}
gains = [estimates.difference(real, task, "base", "gold_memory") for task in real.tasks]
report.claim("memory.own_memory_helps", estimates.least(gains), **ours)
margins = stats.estimates(selectivity, "gold_vs_best_wrong_margin")
report.claim("memory.selective", estimates.least(margins), **ours)
eleven = [*outputs.values(), memory.tables.composition_report(real)]
report.claim(
    "memory.eleven_outputs",
    sum(len(output) > 0 for output in eleven),
    basis=basis,
    by_construction=True,
    evidence="memory_summary",
)

share = estimates.average(stats.estimates(formats, "share_of_gain"))
report.finding(
    "memory.mostly_format",
    f"Fitting on shuffled answers gives {share.value:.0%} of a memory's fall in loss on ARC-Easy "
    "and BoolQ",
    share,
    basis=basis,
    headline=True,
    evidence="memory_shuffled",
)
for control, name in (("pooled", "one pooled controller"), ("two_shot", "a two-example prompt")):
    report.finding(
        f"memory.beyond_{control}",
        f"NLL that a task's own memory saves beyond {name} (nats a token, mean over benchmarks)",
        estimates.overall(real, control, "gold_memory"),
        basis=basis,
        evidence="memory_format_controls",
    )
report.finding(
    "memory.choice_accuracy_gain",
    "Choice accuracy that a task's own memory adds (mean over the three choice benchmarks)",
    estimates.overall(real, "gold_memory", "base", "choice_acc_len_norm"),
    basis=basis,
    evidence="memory_summary",
)
report.finding(
    "memory.scored_gates",
    "NLL that 5,000 scored gates save beyond 5,000 random ones (nats a token)",
    estimates.overall(real, "random_gates", "scored_gates"),
    basis=basis,
    evidence="memory_controls",
)
report.finish()

# %% [markdown]
# ## Try this
#
# Look at a memory from the recorded benchmark. Then fit the names again with only 500 gates, and
# see where the score put them.
#
# ```python
# memory.plots.log_gates(memory.Results.recorded().memories["gsm8k"], "The memory for GSM8K")
# ```
#
# ```python
# memory.plots.log_gates(memory.fit(names[:32], settings.change(gates=500)), "500 gates")
# ```
