# %% [markdown]
# # Checks on paper 3
#
# **The question.** A *memory* adapts a frozen language model to a task, by scaling its internal
# signals with *gates* that may not exceed a *cap*. The notebooks before this one found that a
# memory makes its own task's answers more probable, and that a sum of memories loses much of that.
# Does this survive the controls? And does each of the paper's six checks for a failure fire when
# that failure is there?
#
# **The answer.** The conclusions survive, with one large caveat. On the two multiple-choice tasks
# where we tested it, nearly all of a memory's gain comes from learning the form of an answer. The
# small model is then not measurably better than always giving the commonest answer. All six checks
# fire on a case that was picked for them, though we had to apply one of them to the sum of the
# memories ourselves.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
steps = 6  # of the training of the two memories that are built to collide
seed = 0  # draws their stories

# %%
import itertools
import random
from dataclasses import replace

import pandas as pd

from memfront import memory, report
from memfront.core import stats
from memfront.memory.analysis import contrasts, diagnostics, estimates, follow_ups, geometry
from memfront.memory.analysis.plots import in_words
from memfront.memory.model import evaluation
from memfront.memory.protocol import leakage
from memfront.memory.studies import lessons, recording
from memfront.memory.tasks import benchmarks, generated

run = report.start("34_memory_checks", profile, out)
runs = recording.benchmarks(run)
real, about = runs[0].real, runs[0].about

# %% [markdown]
# ## How our run differs from the paper's
#
# Everything here is about the recorded run on the paper's five tasks. It has a smaller model and a
# shorter training than the authors' script. The *loss* is how surprised the model is by the right
# answers, in nats a token, and brackets hold 95% intervals.

# %%
labels = {"model": "model", "dtype": "precision", "train_per_task": "training rows a task"}
labels |= {"eval_per_task": "test rows a task", "steps": "steps", "lr": "learning rate"}
labels["train_batch_size"] = "rows a step"
recipes = pd.DataFrame(
    {"the authors'": memory.Settings().flat(), "this run's": real.settings.flat()}
)
recipes = recipes.loc[list(labels)].astype(str).rename(index=labels).rename_axis("setting")
report.table("memory_recipe", recipes)
outputs = [table(real) for table in memory.tables.AUTHORS.values()]
outputs.append(memory.tables.composition_report(real))
report.table(
    "memory_outputs", {"of the paper's outputs, we make": sum(len(o) > 0 for o in outputs)}
)

# %% [markdown]
# ## Do simpler means get the same gain?
#
# We try one memory that is trained on all five tasks at once, and two examples in the prompt with
# no memory at all. These controls are scored on the first 16 rows of each task.

# %%
controls = estimates.controls(real)
title = f"A task's own memory beside two simpler means ({runs[0].name})"
plot = memory.plots.conditions(controls, estimates.FORMAT_CONTROLS, title)
report.figure("memory_format_controls", plot, "The change in loss on five tasks, under three aids.")

# %% [markdown]
# On ARC-Easy and BoolQ, both get most of the gain. The next table gives the loss that one thing
# saves beyond another, as a mean over tasks. It also asks whether the authors' way of choosing
# gates beats a random choice, and whether two rules that never reach the cap beat the paper's
# clipped sum. The *sign-elected* mean averages only the memories that push a gate the way their sum
# does.

# %%
compared = {
    "a task's own memory, beyond one for all tasks": ("pooled", "gold_memory"),
    "a task's own memory, beyond two examples": ("two_shot", "gold_memory"),
    "5,000 chosen gates, beyond 5,000 random ones": ("random_gates", "scored_gates"),
    "the mean of five memories, beyond their sum": ("composed_all_memories", "composed_mean"),
    "their sign-elected mean, beyond their sum": ("composed_all_memories", "composed_ties"),
}
savings = pd.DataFrame(
    {"comparison": name} | stats.columns("loss_saved", estimates.overall(real, *pair)) | about
    for name, pair in compared.items()
)
report.table("memory_controls", savings, show=in_words(savings, "+.2f"))

# %% [markdown]
# Next we train the memories again with their answers *shuffled*, so that only the form of an answer
# is left to learn. That gets nearly the whole fall in loss.

# %%
shuffled = recording.studies("shuffled", run)[0]
formats = follow_ups.format_shares(shuffled.rows).assign(**shuffled.about)
labels = {"share_of_gain": "share of the fall that shuffled answers get"}
labels |= {"base_accuracy": "right with no memory", "shuffled_accuracy": "with shuffled answers"}
labels |= {"memory_accuracy": "with true ones", "accuracy_beyond_format": "true less shuffled"}
report.table("memory_shuffled", formats, ".0%", in_words(formats, ".0%").rename(columns=labels))

# %% [markdown]
# Accuracy tells the same story. With its memory, the small model does no better than the commonest
# answer on any of the three tasks with choices. `same pick` is the share of rows to which it gives
# its own favourite choice. In the second table the model writes its answer out, on 16 rows a task.
# There the memory gains much more, since without it the model seldom answers in the form that is
# marked.

# %%
choices = follow_ups.choices(real).assign(**about)
shown = in_words(choices, "+.0%").drop(columns="base_beyond_chance")
labels = {"base": "no memory", "memory": "its own memory", "gold_memory": "its own memory"}
report.table("memory_choices", choices, ".0%", show=shown.rename(columns=labels))
written = estimates.answers(real)
report.table("memory_answers", written, show=in_words(written, ".0%").rename(columns=labels))

# %% [markdown]
# ## Can a wrong memory do harm?
#
# Of the twenty pairs of a task and another task's memory, this one raises the loss most surely. But
# the same memory also harms with its numbers *scrambled*. Once we allow for having picked one pair
# of twenty, the difference includes zero. So the harm is not shown to come from anything that the
# memory learnt.

# %%
harm = contrasts.by_model(runs, contrasts.harm)
report.table("memory_harm", harm, show=in_words(harm, "+.2f").drop(columns="own_beyond_scrambled"))

# %% [markdown]
# Our own search can *abstain*, which is to give a query no memory when none matches well. We try it
# on rows whose memory is stored, on the same rows with that memory removed, and on everyday
# sentences. The last column is the loss that abstaining saves. It is small, and can be negative,
# since even a wrong memory may help.

# %%
abstention = estimates.abstention(real).assign(**about)
labels = {"abstaining_answered": "given a memory", "prevented": "loss saved"}
shown = in_words(stats.readable(abstention, "+.2f", abstaining_answered=".0%"))
shown = shown.replace({"on_topic": "memory stored", "left_out": "memory removed"})
report.table(
    "memory_abstention", abstention, show=shown[["queries", "task", *labels]].rename(columns=labels)
)

# %% [markdown]
# ## The paper's six checks
#
# The paper lists six ways to fail, and an output that should expose each. It gives no thresholds,
# so we say that a check *fires* when its interval excludes zero. For two of them we take the levels
# at which the authors' software warns: 2% of the gates at the cap, and a cosine of 0.1 between two
# memories. This is what each reads on the five tasks.

# %%
readings = diagnostics.failure_modes(real)
FAILURES = ["a search by words misses", "a wrong memory harms", "a sum reaches the cap"]
FAILURES += ["like memories collide", "test rows were trained on", "long choices are favoured"]
shown = (
    stats.readable(readings)
    .assign(failure_mode=FAILURES)
    .replace("NLL over base", "loss", regex=True)
)
report.table("memory_failure_modes", readings, show=shown)

# %% [markdown]
# Four of them are quiet there. The search by words works, since the memories are filed under
# prompts. The next three tables show the rest. No two memories are alike. No test row repeats a
# training row, though some programming tasks share phrases. And the two ways to pick among choices,
# by their loss for each token or by their total loss, agree as far as 64 rows can tell.

# %%
pairs = geometry.pairs(real.memories)
labels = {"task_i": "task", "task_j": "other task", "gate_cosine": "cosine"}
report.table("memory_geometry", pairs, ".2f", in_words(pairs[list(labels)]).rename(columns=labels))
audit = memory.tables.leakage_audit(real)
labels = {"task_id": "task", "exact_train_eval_overlaps": "repeated rows"}
labels["max_5gram_jaccard_max"] = "largest overlap, in runs of five words"
report.table("memory_leakage", audit, ".2f", in_words(audit[list(labels)]).rename(columns=labels))
lengths = contrasts.by_model(runs, contrasts.choice_lengths)
shown = in_words(lengths, "+.0%").drop(columns=["guesser", "base_beyond_chance"])
report.table(
    "memory_choice_lengths", lengths, show=shown.rename(columns={"gap": "gap in accuracy"})
)

# %% [markdown]
# A quiet check proves nothing, so we give each a case with its failure and a case without. For the
# collision, we run the paper's benchmark on two tasks with the same stories. One memory learns to
# add the numbers in a story, and the other to multiply them.


# %%
def multiplied(story):
    who, _, a, what, _, _, b, *_ = story.prompt.replace(".", "").split()
    product = int(a) * int(b)
    return replace(story, completion=f" {who} has {a}*{b}={product} {what}. #### {product}")


stories = generated.task("words", 96, 18, random.Random(seed), disjoint=True)
adding = memory.Task("adding", "Stories", stories.train[::3], stories.evaluation[::3])
train, test = (tuple(map(multiplied, rows[2::3])) for rows in (stories.train, stories.evaluation))
settings = lessons.settings(run, steps=steps).change(
    retrieval_method="lexical", retrieval_compare_methods=(), train_batch_size=2
)
colliding = memory.run(settings, [adding, memory.Task("multiplying", "Stories", train, test)])

# %% [markdown]
# For the lengths, we ask eight questions twice. The right choice is once a word, " tin", and once a
# sentence, " tin is a kind of metal".


# %%
def scored_with(ending):
    kinds = {"metal": ["tin", "zinc"], "fruit": ["plum", "pear"], "animal": ["goat", "fox"]}
    kinds["vehicle"] = ["bus", "tram"]
    questions = []
    for kind, number in itertools.product(kinds, range(2)):
        offered = [members[number] for members in kinds.values()]
        right = f" {kinds[kind][number]}{ending.format(kind)}"
        choices = tuple(right if word in kinds[kind] else f" {word}" for word in offered)
        prompt = f"Which is a kind of {kind}: {', '.join(offered)}?\nAnswer:"
        questions.append(memory.Example(prompt, right, choices))
    asked = evaluation.Request("base", "kinds", None, questions)
    return evaluation.by_row(evaluation.evaluate([asked], settings.model, max_length=1024))


long_and_short = [scored_with(" is a kind of {}"), scored_with("")]

# %% [markdown]
# For leakage we need only the paper's own small arithmetic task, which draws its problems with
# replacement. The other cases come from the recorded run. Each pair has the failure first.

# %%
arithmetic = memory.Settings(tasks=("arithmetic",), train_per_task=64, eval_per_task=20)
drawn = [leakage.audit(benchmarks.load(arithmetic.change(disjoint=d))) for d in (False, True)]
five = list(real.memories.values())
cases = [
    [diagnostics.lexical_failure(real, text) for text in ("descriptor", "descriptor_prompts")],
    [diagnostics.wrong_memory_harm(real, tasks) for tasks in ((), ["arc_easy", "boolq"])],
    [diagnostics.saturation(five, rule) for rule in ("sum", "mean")],
    [diagnostics.gate_collision(results) for results in (colliding, real)],
    [diagnostics.leakage(overlap) for overlap in drawn],
    [diagnostics.choice_length_bias(rows) for rows in long_and_short],
]

# %%
checks = pd.DataFrame(
    {"check": present.failure_mode, "fires_with_its_failure": bool(present.fires)}
    | {"fires_without": bool(absent.fires)}
    for present, absent in cases
)
report.table("memory_checks", checks, show=checks.assign(check=FAILURES))
working = (checks.fires_with_its_failure & ~checks.fires_without).sum()
counts = {"checks that tell their two cases apart": working}
counts["arithmetic test rows that repeat a training row"] = drawn[0]["exact"].sum()
report.table("memory_check_counts", counts)

# %% [markdown]
# The cases were picked to show each check at work, so they do not measure how often it errs.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Draw the two rules that never reach the cap beside the paper's sum.
#
# ```python
# rules = ("gold_memory", "composed_all_memories", "composed_mean", "composed_ties")
# memory.plots.conditions(controls, rules, "Three ways to combine five memories");
# ```
