# %% [markdown]
# # Controllers: a task stored as gates on a frozen model
#
# **The question.** Can a language model learn a task without changing a single weight? Can what it
# learnt be kept in a small file, a *memory*, that helps that task more than any other? And is what
# it holds a skill, or only the form of an answer? The paper gives a protocol, and no figures.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0  # draws the rows of the two small tasks; the benchmark's rows are fixed

# %%
import itertools
import random
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from memfront import memory, report
from memfront.core import cache, models, stats
from memfront.memory import gates
from memfront.memory.analysis import estimates, follow_ups
from memfront.memory.model import evaluation
from memfront.memory.studies import recording

run = report.start("30_memory_controllers", profile, out)
report.answer()
settings = memory.Settings.for_profile(
    replace(run, name="smoke" if run.smoke else "quick", models=())
)
settings = settings.change(steps=settings.recipe.steps // 2, train_batch_size=4, score_batches=1)
small = models.resolve(settings.model)  # the demonstrations always use our small model
small_name = small.name.rpartition("/")[2]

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
# *controller* is a set of gates. To apply one, put a hook on each block, which edits what the block
# gives out, and take the hooks off afterwards.


# %%
@contextmanager
def hooked(model, edit):
    hooks = [
        block.register_forward_hook(lambda _, inputs, h, layer=layer: edit(layer, h))
        for layer, block in enumerate(model.model.layers)
    ]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()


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
# The loss is the *negative log-likelihood* (NLL) of the completions $y$, given their prompts $x$,
# in nats for each token:
#
# $$L = -\frac{1}{T} \sum_t \log p(y_t \mid x, y_{<t}).$$


# %%
def loss(model, tokenizer, rows):
    from torch import nn, tensor

    prompts = [tokenizer.encode(row.prompt) for row in rows]
    answers = [tokenizer.encode(row.completion, add_special_tokens=False) for row in rows]
    pairs, pad = list(zip(prompts, answers, strict=True)), nn.utils.rnn.pad_sequence
    ids = pad([tensor(x + y) for x, y in pairs], batch_first=True)  # (rows, tokens)
    wanted = pad([tensor([-100] * len(x) + y) for x, y in pairs], True, -100)  # -100 is not scored
    logits = model(ids.to(model.device)).logits.float().cpu()  # each token predicts the next
    return nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), wanted[:, 1:].flatten())


# %% [markdown]
# Before it fits, the paper scores every position by how much the loss depends on it, over the
# tokens of a few training batches. The positions that score highest get the gates:
#
# $$\mathrm{score}_{l,c} = \sum_{\mathrm{tokens}} \left| h_{l,c}\,
# \frac{\partial L}{\partial h_{l,c}} \right|.$$


# %%
def score(model, tokenizer, rows):
    import torch

    states = []  # for each block, (rows, tokens, channels)
    with hooked(model, lambda layer, h: states.append(h.requires_grad_())):
        slopes = torch.autograd.grad(loss(model, tokenizer, rows), states)
    products = torch.stack(states).detach().float() * torch.stack(slopes)
    return products.abs().sum((1, 2)).cpu()  # (blocks, channels)


# %% [markdown]
# The fit is then an ordinary loop. Adam moves $\mathrm{raw}$ to lower the loss, plus a small
# penalty $\lambda \, \overline{s^2}$ that keeps the gates near one. The model's weights never move.


# %%
def fit(spec, rows, recipe):
    import torch

    model, tokenizer = models.load(spec)
    size, cap = recipe.train_batch_size, recipe.max_log_gate
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    scores = sum(score(model, tokenizer, batch) for batch in batches[: recipe.score_batches])
    chosen = scores.flatten().argsort(descending=True)[: recipe.gates]

    raw = torch.zeros(len(chosen), requires_grad=True)
    adam = torch.optim.Adam([raw], recipe.lr)
    for step in range(recipe.steps):
        s = cap * raw.tanh()
        factors = torch.ones(scores.numel()).index_put((chosen,), s.exp()).view_as(scores)
        with hooked(model, lambda layer, h, by=factors: h * by[layer].to(h)):
            nll = loss(model, tokenizer, batches[step % len(batches)])
        adam.zero_grad()
        (nll + recipe.l2 * s.square().mean()).backward()
        adam.step()
    found = chosen.numpy(), raw.detach().numpy()
    return memory.Controller(gates.identify(model), *found, cap, start_token=True)


# %% [markdown]
# That is the whole method, and we fit the dates with it. `memory.fit` gives the same gates sooner,
# since it packs rows without padding, and fits the names.

# %%
for_dates = cache.call(fit, small, dates[:32], settings.recipe)
for_names = memory.fit(names[:32], settings)

# %%
report.figure(
    "memory_log_gates",
    memory.plots.log_gates(for_dates, f"The whole memory for dates, on {small_name}"),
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
# `memory.attach` hooks a controller onto any model of `transformers`. We give the model prompts
# that were not in training: with no memory, with each memory, and with their sum. These fits took
# seconds, so expect the right form more often than the right answer. A sum need not keep either
# skill, which [a later notebook](32_memory_failure_modes.ipynb) looks into.


# %%
def first_lines(spec, controllers, prompts):
    model, tokenizer = models.load(spec)
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    replies = {"prompt": prompts}
    for label, controller in controllers.items():
        with memory.attach(model, controller):
            written = model.generate(**batch.to(model.device), max_new_tokens=12, do_sample=False)
        texts = tokenizer.batch_decode(written[:, batch.input_ids.shape[1] :], True)
        replies[label] = [text.strip().partition("\n")[0] for text in texts]
    return pd.DataFrame(replies)


controllers = {"no memory": None, "dates": for_dates, "names": for_names}
controllers["their sum"] = memory.compose([for_dates, for_names])
prompts = [e.prompt for e in (*dates[-2:], *names[-2:])]
replies = cache.call(first_lines, small, controllers, prompts)

# %%
report.table("memory_demo_replies", replies)

# %% [markdown]
# ## How many gates does a task need?
#
# The paper keeps 21,000 gates, which is 98% of its model's positions and more than our small model
# has. So there the score decides next to nothing. Here we keep fewer, and measure the loss on names
# that were held out.

# %%
fewer = [memory.fit(names[:32], settings.change(gates=count)) for count in (500, 5000)]
sized = {0: None} | {len(c.positions): c for c in (*fewer, for_names)}
asked = [evaluation.Request(str(count), "names", c, names[32:]) for count, c in sized.items()]
scored = evaluation.by_row(evaluation.evaluate(asked, small, settings.recipe.max_length))

# %%
sweep = pd.DataFrame(
    {"gates": count}
    | stats.columns("nll", estimates.level(scored.loc[str(count)]))
    | stats.columns("accuracy", estimates.level(scored.loc[str(count)], "hits"))
    for count in sized
)
title = "More gates hold more" if sweep["nll"].is_monotonic_decreasing else "Loss against gates"
report.figure(
    "memory_gate_sweep",
    memory.plots.gate_sweep(sweep, f"{title}, on {small_name}"),
    alt="Held-out loss on the names task, from no gates to a gate at every position.",
)

# %% [markdown]
# ## The paper's benchmark
#
# The paper fits one memory for each of five tasks: school arithmetic (GSM8K), short Python programs
# (MBPP), continuing a story (HellaSwag), science questions (ARC-Easy) and yes-or-no questions on a
# passage (BoolQ). `memory.run` does all of it, which takes about an hour. So only the `full` and
# `paper` profiles compute it, and the others work from the row-by-row numbers of a recorded run.
#
# The tables show the first of the runs listed below, and the claims are judged on each. Every run
# has a *placebo*: the same controllers, with their values dealt out to positions at random.

# %%
runs = recording.benchmarks(run)
first = runs[0]
real = first.real
for each in runs:
    print(f"{each.model} ({each.basis})")

# %%
labels = {"model": "model", "dtype": "precision", "train_per_task": "training rows a task"}
labels |= {"eval_per_task": "evaluation rows a task", "steps": "steps"}
labels |= {"train_batch_size": "rows a step", "lr": "learning rate"}
recipes = {"authors": memory.Settings(), first.basis: real.settings, "generated": settings}
recipes = pd.DataFrame({name: recipe.flat() for name, recipe in recipes.items()})
recipes = recipes.loc[list(labels)].astype(str).rename(index=labels).rename_axis("setting")
shown = recipes[["authors", first.basis]].set_axis(["the authors'", "this run's"], axis="columns")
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
# Read the grid by rows: the bold cell is the task's own memory. Where a task gains from wrong
# memories too, some of its gain has nothing to do with the task.

# %%
selectivity = outputs["selectivity_summary"]
selective = (selectivity["gold_vs_best_wrong_margin"] > 0).all()
title = "Each task is helped most by its own memory" if selective else "Every memory on every task"
report.figure(
    "memory_cross_task",
    memory.plots.cross_task(outputs["cross_task_nll"], f"{title}\n({first.name})"),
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
def share_of_gain(task, control):
    """How much of the fall in loss under the task's own memory a control achieves."""
    nll = real.rows["loss"].xs(task, level="task").unstack("condition").dropna(subset=control)
    return stats.ratio(nll["base"] - nll[control], nll["base"] - nll["gold_memory"])


controls = estimates.controls(real)
shares = [
    share_of_gain(task, control)
    for task in ("arc_easy", "boolq")
    for control in ("pooled", "two_shot")
]
most = all(share.value > 0.5 for share in shares)
title = "On ARC-Easy and BoolQ, simpler means get most of the gain" if most else "Simpler means"
report.figure(
    "memory_format_controls",
    memory.plots.conditions(controls, estimates.FORMAT_CONTROLS, f"{title}\n({first.name})"),
    alt="Change in NLL on five benchmarks under the task's own memory, one pooled controller and a "
    "prompt with two examples.",
)

# %% [markdown]
# Those two have seen true answers, so they do not isolate format. The third control does. It fits
# the memory again after *shuffling* which choice is called right, so that nothing but the form of
# an answer is left to learn, and it is scored on every evaluation row. The share of the
# gain is how much of the true memory's fall in loss it gets.

# %%
shuffled = recording.studies("shuffled", run)[0]
choices = follow_ups.choices(real)
formats = follow_ups.format_shares(shuffled.rows).merge(choices[["task", "chance", "commonest"]])
report.table("memory_shuffled", formats, ".0%", stats.readable(formats, ".0%"))

# %% [markdown]
# ### Is a lower loss a better answer?
#
# A model that has learnt only the form can still seem more accurate, by giving every question the
# commonest answer. So accuracy stands here beside chance and beside that answer. `same pick` is the
# share of rows to which the memory gives its own favourite choice.

# %%
shown = stats.readable(choices, "+.0%").drop(columns="base_beyond_chance")
report.table("memory_choices", choices, ".0%", shown)

# %% [markdown]
# We also let the model write its answers to those first rows, and mark them. MBPP is left out,
# since marking it would mean running generated code, and so is HellaSwag, where many endings would
# do.

# %%
guessers = follow_ups.choices(first.placebo)[["task", "chance", "commonest"]]  # on the same rows
written = estimates.answers(real).merge(guessers, how="left")
labels = {"base": "right with no memory", "gold_memory": "right with its own"}
report.table(
    "memory_answers", written, ".0%", stats.readable(written, ".0%").rename(columns=labels)
)

# %% [markdown]
# ### On a model that can learn
#
# A model that cannot answer better than a guesser, even with a memory, says nothing of whether a
# skill could be stored. A further experiment asks again on a larger one, SmolLM2-1.7B unless you
# name your own. It sets a memory beside no help, four examples in the prompt and a memory of
# shuffled answers, on all the held-out rows of ARC-Easy and BoolQ. Its intervals cover both the
# rows and three fits. Its plan, `data/recorded/memory/plan.md`, was fixed beforehand.

# %%
learners = recording.studies("skill", run)
if learners:
    skills = follow_ups.skills(learners[0].rows)
    print(f"{learners[0].model} ({learners[0].basis})")
    levels = {"base": "no help", "few_shot": "four examples", "shuffled": "shuffled answers"}
    accuracy = skills.loc[:, :"memory"]
    report.table("memory_skill_accuracy", accuracy, ".0%", accuracy.rename(columns=levels))
    leads = {"task": "task", "gain": "the memory's lead over no help"}
    leads |= {"memory_beyond_commonest": "over the commonest answer"}
    leads |= {f"beyond_{name}": f"over {levels[name]}" for name in ("shuffled", "few_shot")}
    shown = stats.readable(skills, "+.0%")[list(leads)].rename(columns=leads)
    report.table("memory_skill", skills, show=shown)
else:
    print(recording.unfinished("skill"), "Whether a memory can store a skill is still open.")

# %% [markdown]
# Read these with care. Shuffled answers can raise accuracy well above chance, since a model that
# has learnt the form can show what it already knew. And 64 rows hold little science. So a *skill*
# here is a way of answering that true answers teach and shuffled ones do not. It need not be new
# knowledge, and examples in the prompt may bring out as much.
#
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
# The intervals on the five benchmarks cover the draw of evaluation rows, and not the luck of a fit.
# Their placebo is scored on the rows that the controls use.


# %%
def least_margin(results):
    table = memory.tables.selectivity_summary(results)
    return estimates.least(stats.estimates(table, "gold_vs_best_wrong_margin"))


def least_gain(results):
    return estimates.least_gain(results, "gold_memory")


for each in runs:
    about = each.about | {"own_setup": False, "lead": estimates.lead(each.real, each.placebo)}
    for id, measure in (("own_memory_helps", least_gain), ("selective", least_margin)):
        placebo = measure(each.placebo).value
        report.claim(
            f"memory.{id}",
            measure(each.real),
            placebo=placebo,
            evidence="memory_selectivity",
            **about,
        )

eleven = [*outputs.values(), memory.tables.composition_report(real)]
report.claim(
    "memory.eleven_outputs",
    sum(len(output) > 0 for output in eleven),
    basis=first.basis,
    by_construction=True,
    evidence="memory_summary",
)

# %%
for task in ("arc_easy", "boolq") if not learners else ():
    report.not_run(f"memory.skill_{task}", recording.unfinished("skill"))
for each in learners:
    table = follow_ups.skills(each.rows)
    for row, task in enumerate(table["task"]):
        gain, lead = (stats.estimates(table, c)[row] for c in ("gain", "memory_beyond_commonest"))
        by_form = table["shuffled"][row] - table["base"][row]
        report.claim(
            f"memory.skill_{task}",
            gain,
            placebo=by_form,
            lead=lead,
            inconclusive="Shuffled answers gain more." if by_form > gain.high > 0 else None,
            own_setup=False,
            evidence="memory_skill",
            row=row,
            **each.about,
        )
if learners:
    mean = skills[["memory", "few_shot", "commonest"]].mean()
    report.finding(
        "memory.skill_beside_examples",
        f"On ARC-Easy and BoolQ a memory answers {mean['memory']:.0%} rightly, and four examples "
        f"in the prompt {mean['few_shot']:.0%} (the memory's lead)",
        estimates.average(stats.estimates(skills, "beyond_few_shot")),
        placebo=mean["commonest"] - mean["few_shot"],
        unit="points",
        note="The plan has no rule for this comparison.",
        headline=True,
        evidence="memory_skill",
        **learners[0].about,
    )

# %%
told = choices.loc[choices["memory_beyond_commonest_low"] > 0, "task"]
report.finding(
    "memory.beyond_commonest",
    f"A memory is told apart from always giving the commonest answer on {len(told)} of the "
    f"{len(choices)} choice benchmarks (its mean lead in accuracy)",
    estimates.average(stats.estimates(choices, "memory_beyond_commonest")),
    placebo=follow_ups.choices(first.placebo)["memory_beyond_commonest"].mean(),
    unit="points",
    headline=True,
    evidence="memory_choices",
    **first.about,
)
report.finding(
    "memory.choice_accuracy_gain",
    "Choice accuracy that a task's own memory adds (mean over the three choice benchmarks)",
    estimates.overall(real, "gold_memory", "base", "choice_acc_len_norm"),
    placebo=(choices["commonest"] - choices["base"]).mean(),
    unit="points",
    note="The placebo always gives the commonest answer.",
    evidence="memory_choices",
    **first.about,
)
share = estimates.average(stats.estimates(formats, "share_of_gain"))
dealt, own = (
    estimates.average(
        estimates.difference(results, t, "base", "gold_memory") for t in formats["task"]
    )
    for results in (first.placebo, real)
)
learnt = told.isin(formats["task"]).any()
report.finding(
    "memory.mostly_format",
    f"Fitting on shuffled answers gives {share.value:.0%} of a memory's fall in loss on ARC-Easy "
    "and BoolQ" + ("" if learnt else ", where the memory is not told apart from a guesser"),
    share,
    placebo=dealt.value / own.value,
    unit="share",
    note="" if learnt else "On such a model it could hardly have come out otherwise.",
    headline=True,
    evidence="memory_shuffled",
    **shuffled.about,
)

# %%
saved = "NLL that a task's own memory saves beyond {} (nats a token, mean over benchmarks)"
contrasts = {
    "beyond_pooled": ("pooled", "gold_memory", saved.format("one pooled controller")),
    "beyond_two_shot": ("two_shot", "gold_memory", saved.format("a two-example prompt")),
    "scored_gates": (
        "random_gates",
        "scored_gates",
        "NLL that 5,000 scored gates save beyond 5,000 random ones (nats a token)",
    ),
}
for id, (rival, ours, statement) in contrasts.items():
    report.finding(
        f"memory.{id}",
        statement,
        estimates.overall(real, rival, ours),
        placebo=estimates.overall(first.placebo, rival, ours).value,
        evidence="memory_controls" if id == "scored_gates" else "memory_format_controls",
        **first.about,
    )

# %% [markdown]
# The summary shows accuracy on ARC-Easy, the task of the headline claim. It comes from the larger
# model, or from the benchmark while that study is unfinished.

# %%
if learners:
    source, table, size = learners[0], skills, learners[0].rows["gates"].max()
else:
    source, size = first, len(real.memories["boolq"].raw)
    table = choices.merge(formats[["task", "shuffled_accuracy", "accuracy_beyond_format_low"]])
    table = table.assign(
        shuffled=table["shuffled_accuracy"], beyond_shuffled_low=table["accuracy_beyond_format_low"]
    )
table = table.set_index("task").rename(index={"arc_easy": "ARC-Easy", "boolq": "BoolQ"})
beyond = table[["memory_beyond_commonest_low", "beyond_shuffled_low"]].gt(0).all(axis=1)
held, rest = (" and ".join(table.index[which]) for which in (beyond, ~beyond))
title = f"On {source.name}, a memory " + (
    f"holds more than an answer's form on {held}" + (rest and f", but is not shown to on {rest}")
    if held
    else "is not shown to hold more than an answer's form"
)
arc = table.loc["ARC-Easy"]
ends = {"a memory": ("base", "memory"), "a memory of shuffled answers": ("base", "shuffled")}
flat = {
    "four examples in the prompt": "few_shot",  # only the larger model's study has this
    "the commonest answer": "commonest",
    "chance": "chance",
}
ends |= {series: (column, column) for series, column in flat.items() if column in arc}
curve = pd.DataFrame(
    {"series": series, "memory": count, "accuracy": arc[column]}
    for series, columns in ends.items()
    for count, column in zip((0, size), columns, strict=True)
)
if learners:  # the band is the interval of the memory's gain
    for end in ("low", "high"):
        curve.loc[[0, 1], end] = arc["base"], arc["base"] + arc[f"gain_{end}"]
report.tradeoff(curve, title, "gates", "accuracy on ARC-Easy")
report.finish()

# %% [markdown]
# ## Try this
#
# Look at a memory from the recorded benchmark. Then fit the names again with only 500 gates, and
# see where the score put them.
#
# ```python
# memory.plots.log_gates(memory.Results.recorded().memories["gsm8k"], "The memory for GSM8K");
# ```
#
# ```python
# memory.plots.log_gates(memory.fit(names[:32], settings.change(gates=500)), "500 gates");
# ```
