# %% [markdown]
# # Controllers: a skill stored as a few thousand gates
#
# **The question.** Can a frozen language model keep a task as a small set of gates, and does that
# memory help its own task more than any other?
#
# **The answer.** Yes, as measured by loss: on all five benchmarks a task's own memory beats both no
# memory and every other one. But the largest gains, on ARC-Easy and BoolQ, are mostly format, and a
# lower loss does not always mean a better answer.
#
# A gate multiplies one channel $c$ of the residual stream after block $l$, at every token:
#
# $$h_{l,c} \leftarrow h_{l,c}\, e^{s_{l,c}}, \qquad s = 0.05 \tanh(\mathrm{raw}).$$
#
# No channel moves by more than about 5%, and no weight moves at all. We fit one such *controller*
# for each task, on the loss of its completions. The paper gives this protocol but no figures.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
import pandas as pd

from memfront import memory, report
from memfront.memory import catalog, estimates, geometry, plots, study, tables
from memfront.memory.settings import CONTROLS

run = report.start("30_memory_controllers", profile, out)
settings = study.generated_settings(run, seed, CONTROLS)
small = memory.run(settings)

# %% [markdown]
# ## On generated tasks
#
# These need no download, and are computed in every run. No evaluation prompt occurs in training.

# %%
firsts = [(t.name, t.train[0].prompt, t.train[0].completion) for t in catalog.load(settings)]
examples = pd.DataFrame(firsts, columns=["task", "prompt", "completion"])
report.table("memory_generated_tasks", examples.replace("\n", " ⏎ ", regex=True))

# %% [markdown]
# NLL is the loss in nats for each token of a held-out completion. The margin is the best wrong
# memory's NLL minus that of the task's own. Brackets hold 95% intervals, paired by row.

# %%
columns = ["eval_task", "base_nll", "gold_delta", "best_wrong_memory", "gold_vs_best_wrong_margin"]
table = tables.selectivity_summary(small)
report.table("memory_generated_selectivity", table, ".2f", estimates.readable(table)[columns])

# %% [markdown]
# ### Where the gates are, and how many are needed
#
# The paper keeps the 21,000 positions with the largest $\sum |h \, \partial L / \partial h|$. That
# is 98% of its model's positions and more than ours has, so the score decides nothing there. To see
# whether it means anything, we keep fewer, and compare with as many chosen at random.

# %%
sparse = {name: c for name, c in small.controllers.items() if "_gates." in name}
layers = geometry.by_layer(small.memories), geometry.by_layer(sparse)
report.figure(
    "memory_gates_by_layer",
    plots.gates_by_layer(*layers, "Scores favour the early layers, and the fit uses them all"),
    alt="Left: after fitting, the mean size of a gate is about the same in every layer. Right: "
    "scored gates are commoner in the first two thirds of the layers; random ones are even.",
)

# %%
sweep = study.gate_sweep(settings, [500, 5000])
report.figure(
    "memory_gate_sweep",
    plots.gate_sweep(sweep, "More gates hold more, and scored gates beat random ones"),
    alt="Held-out NLL against the number of gates. It falls from no gates to all of them, and "
    "falls sooner when the gates are chosen by their score.",
)
names = {"selection": "series", "gates": "memory", "token_acc": "accuracy"}
curve = sweep.rename(columns=names | {"token_acc_low": "low", "token_acc_high": "high"})
report.tradeoff(curve, "Controller memories", "gates", "token accuracy")

# %% [markdown]
# ### Is a lower loss a better answer?
#
# Not always. We let the model write its answers, and mark them. On `arithmetic` the memory cuts the
# loss of the worked steps, yet fewer sums come out right than with no memory at all. Elsewhere the
# base model is at a disadvantage: a chat model that is given a bare prompt may not answer it.

# %%
marked = estimates.answers(small)
report.table("memory_generated_answers", marked, show=estimates.readable(marked))

# %% [markdown]
# ## On the real benchmarks
#
# GSM8K, MBPP, HellaSwag, ARC-Easy and BoolQ. The `full` and `paper` profiles compute this section.
# The others redo its statistics from the row-by-row numbers of a recorded `full` run, which used
# samples of the benchmarks. Its HellaSwag and BoolQ rows come from the validation splits, cut in
# two by source and by passage, and nine in ten of those HellaSwag rows are video captions.
#
# The recipe is not the authors': a smaller model, and a shorter fit at a higher learning rate.

# %%
real, basis = study.on_benchmarks(run, seed)
report.table("memory_recipe", study.recipe_table(**{basis: real.settings, "generated": settings}))

# %%
outputs = {name: table(real) for name, table in tables.AUTHORS.items()}
columns = ["task_id", "condition", "nll", "nll_delta_vs_base", "choice_acc", "truncated_rows"]
summary = outputs["summary"]
report.table("memory_summary", summary, ".2f", estimates.readable(summary)[columns])

# %% [markdown]
# ### Every memory on every task
#
# The diagonal is each task's own memory. ARC-Easy and BoolQ gain from most wrong memories too, a
# first sign that some of their gain is not about the task. The other three gain only from their
# own.

# %%
report.figure(
    "memory_cross_task",
    plots.cross_task(outputs["cross_task_nll"], "Each memory helps its own task most"),
    alt="A grid of the change in NLL for five memories on five benchmarks. The diagonal has the "
    "largest fall in every row. Off it, only ARC-Easy and BoolQ gain much.",
    key=True,
)

# %%
selectivity = outputs["selectivity_summary"]
columns = ["eval_task", "gold_delta", "best_wrong_memory", "gold_vs_best_wrong_margin"]
report.table("memory_selectivity", selectivity, show=estimates.readable(selectivity)[columns])

# %% [markdown]
# ### A memory, or only a format?
#
# The paper has no controls, so we add them, on the first rows of each task. One *pooled* controller
# gets the budget of a single memory, shared among all five tasks. *Two examples* from the training
# rows go in the prompt, with no controller. On ARC-Easy and BoolQ either control gets most of the
# gain, and BoolQ's accuracy with its memory is about that of always saying yes. On GSM8K and MBPP
# the memory keeps a clear lead.

# %%
controls = estimates.controls(real)
report.figure(
    "memory_format_controls",
    plots.conditions(
        controls, estimates.FORMAT_CONTROLS, "On ARC-Easy and BoolQ, most of the gain is format"
    ),
    alt="Change in NLL on five benchmarks under the task's own memory, one pooled controller and a "
    "two-example prompt. All three are close on ARC-Easy and BoolQ; elsewhere the memory leads.",
)

# %% [markdown]
# Scored against random gates, 5,000 of each, after a shorter fit on two of the tasks:

# %%
shown = controls[controls["condition"].isin(estimates.GATE_CONTROLS)]
shown = estimates.readable(shown)[["task", "condition", "rows", "vs_base"]]
report.table("memory_controls", controls, show=shown)

# %% [markdown]
# Last, the answers that the model writes itself, on those same few rows. MBPP is left out, since
# marking it would mean running generated code, and so is HellaSwag, where many endings would do.
# In the recording, no GSM8K answer is right with or without its memory. On the other two the memory
# brings written answers up to about the level of its choice accuracy.

# %%
written = estimates.answers(real)
report.table("memory_answers", written, show=estimates.readable(written))

# %% [markdown]
# ## Claims
#
# Verdicts rest on the real benchmarks alone. The intervals cover the draw of evaluation rows, and
# not the luck of a fit.

# %%
ours = {"own_setup": False, "basis": basis}
gains = [estimates.difference(real, task, "base", "gold_memory") for task in real.tasks]
report.claim("memory.own_memory_helps", estimates.least(gains), **ours)
margins = estimates.gather(selectivity, "gold_vs_best_wrong_margin")
report.claim("memory.selective", estimates.least(margins), **ours)
count = sum(len(table) > 0 for table in [*outputs.values(), tables.composition_report(real)])
report.claim("memory.eleven_outputs", count, basis=basis, by_construction=True)

# %%
for control, name in (("pooled", "one pooled controller"), ("two_shot", "a two-example prompt")):
    report.finding(
        f"memory.beyond_{control}",
        f"NLL that a task's own memory saves beyond {name} (nats a token, mean over benchmarks)",
        estimates.overall(real, control, "gold_memory"),
        basis=basis,
    )
share = estimates.average(estimates.share_of_gain(real, t, "pooled") for t in ("arc_easy", "boolq"))
report.finding(
    "memory.mostly_format",
    f"One controller for all tasks gets {share.value:.0%} of a memory's gain on ARC-Easy and BoolQ",
    share,
    basis=basis,
    headline=True,
)
report.finding(
    "memory.choice_accuracy_gain",
    "Choice accuracy that a task's own memory adds (mean over the three choice benchmarks)",
    estimates.overall(real, "gold_memory", "base", "choice_acc_len_norm"),
    basis=basis,
)
report.finding(
    "memory.scored_gates",
    "NLL that 5,000 scored gates save beyond 5,000 random ones (nats a token)",
    estimates.overall(real, "random_gates", "scored_gates"),
    basis=basis,
)
if "arithmetic" in small.tasks:
    report.finding(
        "memory.arithmetic_answers",
        "On generated two-digit sums, the change in right answers under a memory that lowers NLL",
        estimates.gather(marked[marked["task"] == "arithmetic"], "gain")[0],
    )
report.finish()

# %% [markdown]
# **Try.** `memory.run(settings.change(layers="last:4"))` keeps the gates out of all but four
# blocks. Or fit a memory of your own: `memory.Store("memories").add("my_examples.jsonl")`.
