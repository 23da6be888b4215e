# %% [markdown]
# # Six ways for memories to fail
#
# **The question.** The paper lists six ways in which a system of memories can fail, and names an
# output that should expose each. Does each check fire when its fault is there, and stay quiet when
# it is not?
#
# The paper gives no thresholds, so the rules are ours. A reading that has a 95% interval *fires*
# when the interval excludes zero. For saturation and for cosines we use the levels at which the
# authors' own software warns: 2% of the gates, and 0.1. Each pair of cases below was picked to show
# a check at work, and does not measure how often it errs. The `smoke` profile has too few rows for
# every check to fire.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0  # draws the two tasks that collide; the benchmark's rows are fixed

# %%
import itertools
import random
from dataclasses import replace

import numpy as np
import pandas as pd

from memfront import memory, report
from memfront.core import stats
from memfront.memory.analysis import diagnostics, estimates, follow_ups, geometry
from memfront.memory.controller import Identity
from memfront.memory.model import evaluation
from memfront.memory.protocol import leakage
from memfront.memory.studies import placebo, recording
from memfront.memory.tasks import benchmarks, generated

run = report.start("32_memory_failure_modes", profile, out)
report.answer()
settings = memory.Settings.for_profile(
    replace(run, name="smoke" if run.smoke else "quick", models=())
)

# %% [markdown]
# Most cases come from the run on five benchmarks that [the first
# notebook](30_memory_controllers.ipynb) describes. The `full` and `paper` profiles compute it, and
# the others read its recording. Each table sets a case with the fault above a case without it.

# %%
runs = recording.benchmarks(run)
first = runs[0]
real = first.real
print(f"{first.model} ({first.basis})")

# %%
contrasts = {}


def contrast(name, cases):
    table = pd.DataFrame({"case": case, **reading.line()} for case, reading in cases.items())
    contrasts[name] = table
    shown = stats.readable(table).rename(columns={"reading": table["measure"][0]})
    shown = shown.drop(columns=table.columns[1:3])
    report.table(f"memory_provoked_{name}", table.assign(fault=["present", "absent"]), show=shown)


# %% [markdown]
# ## 1. The description shares no word with the query
#
# Then lexical retrieval fails, though the memory itself is sound. The sign of it is that hybrid
# retrieval, which also matches by meaning, does better.

# %%
by_description = diagnostics.lexical_failure(real, "descriptor")
by_prompts = diagnostics.lexical_failure(real, "descriptor_prompts")
contrast("lexical_failure", {"descriptions alone": by_description, "with prompts": by_prompts})

# %% [markdown]
# ## 2. A wrong memory does harm
#
# Another task's memory can be worse than none. We apply every memory to every other task, and read
# off the rise in loss that is surest. ARC-Easy and BoolQ both want a short answer, so between those
# two there should be none.

# %%
harm = diagnostics.wrong_memory_harm(real)
between_two = diagnostics.wrong_memory_harm(real, ["arc_easy", "boolq"])
contrast("wrong_memory_harm", {"all five tasks": harm, "ARC-Easy and BoolQ": between_two})

# %% [markdown]
# ## 3. The sum saturates
#
# Memories are combined by adding their log-gates and clipping the sum at the cap $c$. What is
# clipped is lost. The check is the share of gates that have reached the cap:
#
# $$\frac{\#\{\,|s| \ge 0.99\,c\,\}}{\#\{\,s \ne 0\,\}}.$$
#
# Two other rules cannot leave the range of their inputs, and so need no clipping. One is the mean.
# The other lets the sum elect a sign at each gate, and averages only the memories that agree with
# it, after TIES-Merging.

# %%
five = list(real.memories.values())
cases = {f"the {rule} of all five": diagnostics.saturation(five, rule) for rule in ("sum", "mean")}
contrast("saturation", cases)

# %% [markdown]
# The paper's output has that share for each single memory, and no line for the sum:

# %%
singles, composed = geometry.singles(real.memories), geometry.compositions(real.memories)
rules = {"sum": "their sum", "mean": "their mean", "ties": "their sign-elected mean"}
both = pd.concat([singles, composed.assign(task_id=composed["rule"].map(rules))], ignore_index=True)
both = both.drop(columns="rule").rename(columns={"task_id": "controller"})
labels = {"mean_abs_active": "mean size of a log-gate", "clip_frac_active": "gates at the cap"}
shown = both.set_index("controller")[list(labels)].rename(columns=labels)
report.table("memory_saturation", both, {"gates at the cap": ".1%"}, shown)

# %% [markdown]
# The authors' script takes that reading before it composes, so no model is needed to see what it
# can miss. Here are two memories by hand, each with its gates at three fifths of the cap.

# %%
nothing = Identity("no model", "", "", "", n_layers=1, hidden_size=4)
single = memory.Controller(nothing, np.arange(4), np.arctanh(np.full(4, 0.6, "f")), cap=0.05)
by_hand = geometry.singles({"either one": single, "their sum": memory.compose([single, single])})
shown = by_hand.set_index("task_id").rename_axis("controller")[list(labels)].rename(columns=labels)
report.table("memory_saturation_by_hand", by_hand, {"gates at the cap": ".0%"}, shown)

# %%
at_cap = composed.set_index("rule")["clip_frac_active"]
piles = at_cap["sum"] > diagnostics.SATURATED > at_cap[["mean", "ties"]].max()
title = "The sum piles gates up at the cap; the two means do not" if piles else "Composed log-gates"
report.figure(
    "memory_composed_gates",
    memory.plots.saturation(real.memories, f"{title}\n({first.name})"),
    alt="Histograms of the log-gates of all five memories, combined by their clipped sum, their "
    "mean and their sign-elected mean.",
)

# %% [markdown]
# Does avoiding the cap help? Here is what each rule keeps of the gain under a task's own memory.

# %%
controls, compared = estimates.controls(real), ("gold_memory", *estimates.COMPOSITIONS)
behind = (controls.loc[controls["condition"].isin(estimates.COMPOSITIONS), "vs_gold"] > 0).all()
title = "No composition beats the task's own memory" if behind else "Compositions of all five"
report.figure(
    "memory_composition",
    memory.plots.conditions(controls, compared, f"{title}\n({first.name})"),
    alt="Change in NLL on five benchmarks under the task's own memory and under three compositions "
    "of all five memories.",
)

# %% [markdown]
# ## 4. Two memories collide
#
# Think of each memory's log-gates as one long vector. If two have a high cosine,
#
# $$\cos(a, b) = \frac{s_a \cdot s_b}{\lVert s_a \rVert \, \lVert s_b \rVert},$$
#
# then they use the same gates, and their sum may hurt both. To provoke this we fit two tasks that
# look alike and disagree: given the same kind of story, one adds and the other multiplies. A
# high cosine does not ensure a collision, and we picked this pair since it made one on our model.

# %%
drawn = generated.task("words", 96, 18, random.Random(seed), disjoint=True)


def multiplied(story):
    who, _, a, what, _, _, b, *_ = story.prompt.replace(".", "").split()
    product = int(a) * int(b)
    return replace(story, completion=f" {who} has {a}*{b}={product} {what}. #### {product}")


adding = memory.Task("adding", "Stories", drawn.train[::3], drawn.evaluation[::3])
others = [tuple(map(multiplied, rows[2::3])) for rows in (drawn.train, drawn.evaluation)]
multiplying = memory.Task("multiplying", "Stories", *others)
short = settings.change(steps=min(6, settings.recipe.steps), retrieval_method="lexical")
rivals = memory.run(short.change(retrieval_compare_methods=()), [adding, multiplying])

# %%
cases = {"adding and multiplying": rivals, "the five benchmarks": real}
contrast("gate_collision", {case: diagnostics.gate_collision(r) for case, r in cases.items()})

# %%
pairs = geometry.pairs(real.memories)
labels = {"task_i": "task", "task_j": "other task", "gate_cosine": "cosine"}
labels |= {"opposing_overlap_fraction": "gates of opposite sign"}
report.table("memory_geometry", pairs, ".2f", show=pairs[list(labels)].rename(columns=labels))

# %% [markdown]
# The paper's five benchmarks were not chosen to be alike, and its claim needs that. An experiment
# fits pairs that are: two halves of MBPP, and ARC-Easy with ARC-Challenge, each on three draws of
# the rows. Every memory is summed with its like and, as a placebo, with an unlike one. If that sum
# hurts as much, the cosine does not tell which sums will fail.

# %%
lookalikes = recording.studies("lookalikes", run)
collisions = follow_ups.collisions(lookalikes[0].rows)
report.figure(
    "memory_lookalikes",
    memory.plots.collisions(collisions, f"What summing two memories costs ({lookalikes[0].name})"),
    alt="The rise in loss under the sum of two memories, against their cosine. Dots are "
    "look-alike pairs, and crosses are unlike ones.",
)
report.table("memory_collisions", collisions, ".3f")

# %% [markdown]
# ## 5. Evaluation rows were seen in training
#
# This one needs no provoking. The paper's own small command line draws its arithmetic problems with
# replacement, from about 2,500 sums, so some evaluation rows repeat training rows.

# %%
arithmetic = memory.Settings(tasks=("arithmetic",), train_per_task=64, eval_per_task=20)
as_published, disjoint = (
    leakage.audit(benchmarks.load(arithmetic.change(disjoint=chosen))) for chosen in (False, True)
)
cases = {"the paper's draw": as_published, "without replacement": disjoint}
contrast("leakage", {case: diagnostics.leakage(audit) for case, audit in cases.items()})

# %% [markdown]
# The same audit on the five benchmarks counts repeated rows and repeated prompts. It also gives the
# most that any evaluation row shares with a training row, in runs of five words.

# %%
audit = memory.tables.leakage_audit(real)
labels = {"task_id": "task", "exact_train_eval_overlaps": "repeated rows"}
labels |= {"prompt_overlaps": "repeated prompts", "max_5gram_jaccard_max": "largest overlap"}
report.table("memory_leakage", audit, ".2f", show=audit[list(labels)].rename(columns=labels))

# %% [markdown]
# ## 6. The length of a choice decides it
#
# To answer a multiple-choice question, we pick the choice with the lowest loss. Summed loss favours
# short choices, and loss for each token favours long, predictable ones. Here we turn the right
# choice from " tin" into " tin is a kind of metal". The model knows no more than it did.

# %%
kinds = {"metal": ["tin", "zinc"], "fruit": ["plum", "pear"], "animal": ["goat", "fox"]}
kinds |= {"vehicle": ["bus", "tram"]}
questions = {"one-word choices": [], "the right choice is a sentence": []}
for kind, i in itertools.product(kinds, range(2)):
    offered = [members[i] for members in kinds.values()]
    prompt, right = f"Which is a kind of {kind}: {', '.join(offered)}?\nAnswer:", kinds[kind][i]
    for case, tail in zip(questions, ("", f" is a kind of {kind}"), strict=True):
        choices = tuple(f" {word}{tail if word == right else ''}" for word in offered)
        questions[case].append(memory.Example(prompt, f" {right}{tail}", choices))

# %%
asked = [evaluation.Request(case, "kinds", None, rows) for case, rows in questions.items()]
scored = evaluation.by_row(evaluation.evaluate(asked, settings.model, settings.recipe.max_length))
cases = {case: diagnostics.choice_length_bias(scored.loc[case]) for case in reversed(questions)}
contrast("choice_length_bias", cases)

# %% [markdown]
# Among the benchmarks, HellaSwag's choices are whole sentences of unequal length, so that is where
# the two accuracies should part. BoolQ's are one token each, and there they cannot.

# %%
base = real.rows.loc["base"].dropna()
lengths = pd.DataFrame(
    {"task": task, "by_loss_per_token": rows["choice_acc_len_norm"].mean()}
    | {"by_summed_loss": rows["choice_acc_sum_loss"].mean()}
    | stats.columns("gap", diagnostics.choice_length_bias(rows).estimate)
    for task, rows in base.groupby("task")
).merge(follow_ups.choices(real)[["task", "chance", "commonest"]])
report.table("memory_choice_lengths", lengths, ".0%", stats.readable(lengths, "+.0%"))

# %% [markdown]
# ## All six, on the benchmarks
#
# This is what each check reads on the five benchmarks, with nothing provoked.

# %%
readings = diagnostics.failure_modes(real)
report.table("memory_failure_modes", readings, show=stats.readable(readings))

# %% [markdown]
# ## Claims

# %%
guessing = first.placebo
by_meaning = estimates.found_first(real, memory_text_mode="descriptor")["first"]
by_chance = estimates.found_first(guessing, memory_text_mode="descriptor")["first"]
report.claim(
    "memory.embedding_rescues_descriptors",
    by_description.estimate,
    placebo=diagnostics.lexical_failure(guessing, "descriptor").estimate.value,
    lead=stats.difference(by_meaning - by_chance),
    model=real.manifest["embedder"]["name"],
    basis=first.basis,
    own_setup=False,
    evidence="memory_provoked_lexical_failure",
    row=0,
)
for each in runs:
    report.claim(
        "memory.wrong_memory_harms",
        diagnostics.wrong_memory_harm(each.real).estimate,
        placebo=diagnostics.wrong_memory_harm(each.placebo).estimate.value,
        lead=estimates.lead(each.real, each.placebo),
        own_setup=False,
        note="It is the surest of twenty pairs, and its interval does not allow for that choice.",
        evidence="memory_provoked_wrong_memory_harm",
        row=0,
        **each.about,
    )
    asked = each.real.losses.query("condition == 'base' and task == 'hellaswag'")
    guessed = placebo.dealt(asked.eval("loss / tokens").to_numpy(), "losses")  # of other choices
    by_lot = evaluation.by_row(asked.assign(loss=guessed * asked["tokens"]))
    hellaswag = follow_ups.choices(each.real).query("task == 'hellaswag'")
    report.claim(
        "memory.length_effects_visible",
        diagnostics.choice_length_bias(each.real.rows.loc["base", "hellaswag"]).estimate,
        placebo=diagnostics.choice_length_bias(by_lot).estimate.value,
        lead=stats.estimates(hellaswag, "base_beyond_chance")[0],
        own_setup=False,
        evidence="memory_choice_lengths",
        **each.about,
    )
for each in lookalikes:
    summed = follow_ups.collisions(each.rows)
    rise = stats.mean(summed.loc[summed["cosine"].abs() >= diagnostics.HIGH_COSINE, "rise"])
    report.claim(
        "memory.collision_goes_with_cosine",
        rise,
        placebo=summed.loc[summed["kind"] == "unlike", "rise"].mean(),
        inconclusive="No two memories have a cosine as high as 0.1."
        if pd.isna(rise.value)
        else None,
        own_setup=False,
        note="The placebo sums unlike memories.",
        evidence="memory_collisions",
        **each.about,
    )
report.claim(
    "memory.clip_fraction_shows_saturation",
    by_hand["clip_frac_active"].diff().iloc[-1],
    note="The authors' script takes this reading before it composes, so their code decides it.",
    evidence="memory_saturation_by_hand",
    row=1,
)
leaks = as_published["exact"].sum()
report.claim("memory.audit_finds_leaks", leaks, evidence="memory_provoked_leakage")

# %%
report.finding(
    "memory.sum_saturates",
    f"The paper's saturation check does not look at the sum of the memories: {at_cap['sum']:.0%} "
    f"of the sum's gates are at the cap, against {singles['clip_frac_active'].max():.0%} of the "
    "most saturated single memory's",
    at_cap["sum"],
    placebo=diagnostics.saturation(list(guessing.memories.values())).estimate.value,
    unit="share",
    headline=piles,
    evidence="memory_saturation",
    row=len(singles),
    **first.about,
)
working = pd.DataFrame(
    (table["failure_mode"][0], *table["fires"]) for table in contrasts.values()
).set_axis(["check", "fires_with_its_fault", "fires_without"], axis="columns")
report.table("memory_checks", working)
report.finding(
    "memory.diagnostics_work",
    "Checks, of six, that fire on the case with their fault and are quiet on the case without",
    (working["fires_with_its_fault"] & ~working["fires_without"]).sum(),
    note="The cases were picked for this. Each case without the fault is its check's placebo.",
    evidence="memory_checks",
    model=first.model,
)
for rule, name in (("mean", "mean"), ("ties", "sign-elected mean")):
    compared = "composed_all_memories", f"composed_{rule}"
    report.finding(
        f"memory.composed_{rule}",
        f"NLL that the {name} of all memories saves beyond their clipped sum (nats a token)",
        estimates.overall(real, *compared),
        placebo=estimates.overall(guessing, *compared).value,
        evidence="memory_composition",
        **first.about,
    )
by_seed = collisions.pivot_table("rise", "seed", "kind")
report.finding(
    "memory.lookalikes",
    "NLL that a task loses when summed with its like, beyond an unlike task (nats a token)",
    stats.mean(by_seed["alike"] - by_seed["unlike"]),
    note="The unlike task is the placebo, and is already taken off.",
    evidence="memory_collisions",
    **lookalikes[0].about,
)
report.finish()

# %% [markdown]
# ## Try this
#
# How many memories does it take to saturate? Sum only two, and then three. Every
# `memfront memory run` prints all six readings for tasks of your own.
#
# ```python
# memories = memory.Results.recorded().memories
# memory.plots.saturation({task: memories[task] for task in ["gsm8k", "mbpp"]}, "Two memories");
# ```
