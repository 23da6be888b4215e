# %% [markdown]
# # What is a memory worth?
#
# **The question.** The paper compares a memory only with no memory. Someone who wants to teach a
# model a small skill has two other choices. They can put a few *examples in the prompt*, which
# needs no training but lengthens every query. Or they can train *LoRA*, which adds a low-rank
# matrix to some of the weights, $W + BA$. How does a memory compare in right answers, and at what
# cost? The paper claims nothing here. Whether a memory holds a skill of the paper's benchmarks, or
# only the form of their answers, is judged in [notebook 30](30_memory_controllers.ipynb).

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0  # draws the dates of the demonstration; the experiments' rows are fixed

# %%
import datetime
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from memfront import memory, report
from memfront.core import cache, models, stats
from memfront.core.profiles import Profile
from memfront.memory.analysis import follow_ups
from memfront.memory.model import chat
from memfront.memory.studies import recording, worth

run = report.start("33_memory_worth", profile, out)
report.answer()

# %% [markdown]
# ## A memory that can be used
#
# The paper's protocol scores a loss, so it never needs the model to stop. A memory that is to
# answer people does. We therefore put each example into the model's own chat template, and end its
# answer with the token that closes a turn. We also raise the cap on a log-gate from the paper's
# 0.05 to 0.2, and let the learning rate fall during the fit.

# %%
report.source(chat.taught)

# %% [markdown]
# A store does this for a file of questions and answers. Here it fits a memory on some dates, and
# then tries it on others, beside the model alone and the model with two examples in its prompt.

# %%
start = datetime.date(1950, 1, 1)
days = [start + datetime.timedelta(n) for n in random.Random(seed).sample(range(29000), 40)]
dates = pd.DataFrame(
    {"question": f"Write {day.day} {day:%B %Y} in ISO form.", "answer": day.isoformat()}
    for day in days
)


def tried(train, test, steps, model):
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        store = memory.Store(folder, model=model, steps=steps)
        store.add(Path(folder, "train.csv"), "dates")
        return store.evaluate("dates", Path(folder, "test.csv"), shots=2, max_new_tokens=14)


steps, held = (2, 2) if run.smoke else (12, 8)
model = models.resolve(memory.Settings.for_profile(replace(run, name="quick", models=())).model)
trial = cache.call(tried, dates[:32], dates[-held:], steps, model)

# %%
labels = {"base": "the model alone", "few_shot": "two examples", "memory": "the memory"}
replies = trial.replies.pivot(index="expected", columns="method", values="reply")[list(labels)]
replies = replies.replace("\n+", " ⏎ ", regex=True)
report.table("memory_demo_trial", replies.rename(columns=labels).rename_axis(columns=None))

# %% [markdown]
# A reply counts only if it is exactly the answer. Two methods are compared on the same rows, by the
# rows that one gets right and the other wrong. A few rows can decide only a large difference.

# %%
print(trial.verdict)

# %% [markdown]
# ## Against LoRA and examples in the prompt
#
# The experiment has three generated skills. One converts dates, as above. One rewrites a sentence
# as a record, such as `Leeds|pens|7|Ava`. One sends a question to the desk for its kind of thing,
# which nothing but the examples can tell. All three are ours, and small: they say nothing of harder
# tasks or larger models.
#
# The memory and LoRA (rank 8, through PEFT) read the same rows in the same batches. Each of the
# three methods tries three values of one setting, on rows that no test uses, and keeps the best.
# Then each seed draws new training and test rows. The plan was fixed before it was run.

# %%
plan = recording.plan("worth", Profile("full"))
facts = {"seeds": plan.seeds, "training rows a seed": plan.settings.train_per_task}
facts |= {"test rows a seed": plan.settings.eval_per_task, "tuning rows": plan.tuning_rows}
labels = {"memory": "the memory's learning rate", "lora": "LoRA's learning rate"}
labels |= {"few_shot": "examples in the prompt"}
facts |= {labels[name]: ", ".join(map(str, values)) for name, values in plan.candidates.items()}
report.table(
    "memory_worth_plan", pd.DataFrame(facts.items(), columns=["plan", "value"]).astype(str)
)

# %% [markdown]
# The `full` and `paper` profiles compute it, which needs the `lora` extra. The others read its
# recording. Fits vary more than rows do, so the fit is the unit of every interval. The placebo,
# `commonest`, gives every question the commonest answer of its training rows. `at edge` marks a
# method whose best setting was the highest or lowest that it tried, so that another may be better.

# %%
first = recording.studies("worth", run)[0]
rows = worth.with_commonest(plan, first.rows)
costs, leads = follow_ups.worth(rows), follow_ups.leads(rows)

# %%
report.figure(
    "memory_worth_costs",
    memory.plots.worth(costs, f"Exact replies against three costs ({first.name})"),
    alt="For each skill, the share of exact replies of a memory, LoRA, examples in the prompt "
    "and the model alone, against bytes stored, training time and prompt tokens.",
)
forms = dict.fromkeys(["stored_bytes", "train_seconds", "prompt_tokens"], ",.0f")
forms |= dict.fromkeys(["worst_seed", "best_seed"], ".0%")
report.table("memory_worth", costs, forms, stats.readable(costs, ".0%"))
report.table("memory_leads", leads, show=stats.readable(leads, "+.0%"))

# %% [markdown]
# A skill that every method gets right, or that none gets beyond the placebo, cannot tell them
# apart. And LoRA's size is our choice: it grows in step with its rank.
#
# ## Against LoRA of two ranks
#
# A second experiment addresses both. It has three skills at which a pilot was neither perfect
# nor guessing, eight seeds, wider grids, and LoRA of rank 1 beside rank 8. Its test rows use names
# and values that training never saw. Its plan is `data/recorded/memory/plan.md`.

# %%
wider = recording.plan("rivals", Profile("full"))
contests = {
    each: worth.with_commonest(wider, each.rows) for each in recording.studies("rivals", run)
}
for each, rows in list(contests.items())[:1]:
    table = follow_ups.worth(rows)
    report.figure(
        "memory_rival_costs",
        memory.plots.worth(table, f"A memory beside LoRA of two ranks ({each.name})"),
        alt="For each skill, the share of exact replies of a memory and of LoRA at ranks 1 and 8, "
        "against bytes stored, training time and prompt tokens.",
    )
    report.table("memory_rivals", table, forms, stats.readable(table, ".0%"))
    table = follow_ups.leads(rows)
    report.table("memory_rival_leads", table, show=stats.readable(table, "+.0%"))
if not contests:
    print(recording.unfinished("rivals"), "What a memory is worth beside LoRA is still open.")

# %% [markdown]
# ## Claims and findings
#
# The two claims are ours. A memory counts as a match for LoRA if it is at most 5 points behind.


# %%
def lead(rows, rival, method="memory"):
    table = follow_ups.leads(rows, method)
    return stats.estimates(table[(table["task"] == "all") & (table["rival"] == rival)], "lead")[0]


for rival, rank in worth.RANKS.items():
    if not contests:
        report.not_run(f"memory.matches_lora_{rank}", recording.unfinished("rivals"))
    for each, rows in contests.items():
        at_edge = follow_ups.worth(rows).query("method in ('memory', @rival)")["at_edge"].any()
        report.claim(
            f"memory.matches_lora_{rank}",
            lead(rows, rival),
            placebo=lead(rows, rival, "commonest").value,
            lead=lead(rows, "commonest"),
            inconclusive="A best rate lies at the edge of its grid." if at_edge else None,
            own_setup=False,
            evidence="memory_rival_leads",
            **each.about,
        )
for each, rows in list(contests.items())[:1]:
    mean = follow_ups.worth(rows).groupby("method")[["exact", "stored_bytes"]].mean()
    exact, times = mean["exact"], mean["stored_bytes"] / mean["stored_bytes"]["memory"]
    over = {rival: lead(rows, rival) for rival in worth.RANKS}
    apart = sum(found.excludes_zero for found in over.values())
    told = ("neither rank", "one rank", "both ranks")[apart]
    report.finding(
        "memory.beside_lora",
        f"A memory answers {exact['memory']:.0%} of unseen rows exactly. LoRA of rank 1 answers "
        f"{exact['lora_1']:.0%} at {times['lora_1']:.1f} times the size, and of rank 8 "
        f"{exact['lora']:.0%} at {times['lora']:.0f} times. Over all the skills together, the "
        f"memory is told apart from {told} (its lead over rank 8)",
        over["lora"],
        placebo=lead(rows, "lora", "commonest").value,
        unit="points",
        headline=True,
        evidence="memory_rival_leads",
        **each.about,
    )

# %%
commonest = dates["answer"][:32].mode()[0]
report.finding(
    "memory.demonstration",
    f"Share of {held} held-out dates that one memory converts exactly, in the demonstration",
    stats.estimates(trial.table.query("method == 'memory'"), "exact")[0],
    placebo=(dates["answer"][-held:] == commonest).mean(),
    model=model.name,
    unit="share",
    evidence="memory_demo_trial",
)
rows = worth.with_commonest(plan, first.rows)
exact, size = (costs.groupby("method")[name].mean() for name in ("exact", "stored_bytes"))
times = size["lora"] / size["memory"]
notes = {
    "lora": f"LoRA is {times:.0f} times as large at rank 8, and would be {times / 8:.1f} at 1."
}
for rival, name in (("lora", "LoRA"), ("few_shot", "examples in the prompt")):
    found = lead(rows, rival)
    leading = rival == "lora" and not contests
    told = "tell" if found.excludes_zero else "cannot tell"
    report.finding(
        f"memory.worth_{rival}",
        f"On three small skills a memory answers {exact['memory']:.0%} exactly and {name} "
        f"{exact[rival]:.0%}, and {len(plan.parts)} fits {told} them apart"
        + ("; a wider comparison is still to be run" if leading else ""),
        found,
        placebo=lead(rows, rival, "commonest").value,
        unit="points",
        note=notes.get(rival, ""),
        headline=leading,
        evidence="memory_leads",
        row=leads.query("task == 'all' and rival == @rival").index[0],
        **first.about,
    )
report.finish()

# %% [markdown]
# ## Try this
#
# `trial.table` has the numbers behind the verdict, with the paired intervals. For a file of your
# own, `memfront memory add FILE --hold-out 0.25` fits a memory and says whether it helped.
#
# ```python
# trial.table.set_index("method").T.round(2)
# ```
