# %% [markdown]
# # Does an empty memory hurt, and does the guard help?
#
# The paper finds that a block of memory hurts when there is nothing to put in it. Its guard changes
# two things: it **falls back** to the plain question, and it **words** the instruction so that the
# question outranks the block. Which of the two does the work?
#
# **The answer.** The fallback's effects are true by construction: where it fires, the prompt *is*
# the baseline's. Only the block and the wording are questions for an experiment. In our recording
# the authors' empty block costs far less on trivia than the paper reports: a loss shows only among
# the questions that the model knows. Our own wording of the block hurts more, and the model refuses
# more often. On puzzles, letting the question outrank the block shows no sign of the paper's harm.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from functools import cache

import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard.analysis.recorded import to_decide
from memfront.guard.analysis.tables import gaps

run = report.start("41_guard_factorial", profile, out)
recording = guard.Recording.of(run)

# %% [markdown]
# ## Four corners
#
# |               | "use only the block" | "the question outranks it" |
# |---------------|----------------------|----------------------------|
# | no fallback   | `M3`                 | `M3W`                      |
# | with fallback | `M3G`                | `M3Q`                      |
#
# Here is a question with no facts under `M3`, in the authors' words. The model is told to use only
# the facts above, and there are none.

# %%
capital = guard.Problem("capital", "What is the capital of Peru?", "Lima")
print(guard.Study([capital], "M3", prompt_set="paper").prompts["M3"][0])

# %% [markdown]
# The fallback fires on a problem with fewer than two facts, whatever the model. The authors' `M3G`
# also changes the block's heading, so it can differ from `M3` where the fallback does nothing.

# %%
rows = []
for kind, task in [("trivia", "recall"), ("facts to chain", "two_hops"), ("puzzles", "puzzles")]:
    made = guard.Study(guard.load_task(task, 10), "M0,M3,M3G", prompt_set="paper").prompts
    same = [sum(a == b for a, b in zip(made["M3G"], made[s], strict=True)) for s in ("M0", "M3")]
    rows.append((kind, len(made["M0"]), *same))
fires = pd.DataFrame(rows, columns=["kind", "problems", "M3G is M0", "M3G is M3"])
report.table("guard_fallback", fires)

# %% [markdown]
# ## What the model does with an empty block
#
# For each set of prompts, here is a question that it gets right under `M0` and wrong under `M3`. A
# refusal is shown if there is one: an answer such as "none" or "cannot be determined".

# %%
trivia = recording.replies.query("task.str.startswith('trivia') and strategy in ['M0', 'M3']")
REFUSAL = r"(?i)\b(?:none|unknown|cannot|insufficient|not (?:enough|possible)|no \w* ?information)"
trivia = trivia.assign(refusal=trivia.answer.str.contains(REFUSAL, na=False))
plain, blocked = (trivia[trivia.strategy == name] for name in ("M0", "M3"))
pairs = plain.merge(blocked, on=["model", "task", "problem"], suffixes=("", "_M3"))
lost = pairs.query("status == 'correct' and status_M3 != 'correct'")
lost = lost.assign(answers=~lost.refusal_M3, length=(lost.text + lost.text_M3).str.len())
for task, own in lost.groupby("task"):
    pair = own.sort_values(["answers", "length"]).iloc[0]
    print(f"== {task}\nUnder M0:\n{pair.text.strip()}\n\nUnder M3:\n{pair.text_M3.strip()}\n")

# %% [markdown]
# ## Paired differences
#
# Two strategies answer the same $n$ problems, so only the problems on which they differ are
# evidence. If $g$ are gained and $l$ lost, the difference in accuracy and its error are about
#
# $$d = \frac{g - l}{n}, \qquad \mathrm{SE} = \frac{\sqrt{g + l - (g - l)^2 / n}}{n}.$$
#
# The 95% interval adds one imagined gain and one imagined loss, which keeps it honest when few
# problems change. The paper's claims are judged with its prompts and its marking. Our marking of
# the same replies stands beside them, and on TriviaQA our prompts do too.

# %%
CONTRASTS = [
    ("trivia_qa", "M3", "M0"),
    ("trivia_qa", "M3W", "M3"),
    ("trivia_qa, our prompts", "M3", "M0"),
    ("puzzles", "M3Q", "M3G"),
    ("hotpot_qa", "M3", "M0"),
    ("hotpot_qa", "M3G", "M3"),
    ("arc", "M3", "M0"),
    ("gsm_hard", "M3", "M0"),
]
MARKINGS = {"paper": "their marking", "strict": "our marking"}


@cache
def changes(task, strategy, baseline, rule):
    """For each problem: +1 if gained, -1 if lost. Several models are averaged."""
    cell = recording.scores(rule).query("task == @task and sample == 0")
    found = [gaps(own, strategy, baseline) for _, own in cell.groupby("model")]
    return pd.concat(found, axis=1).mean(axis=1)


cells = report.published("guard_cells").set_index("task")
listed = report.published("guard_differences").groupby("contrast").difference
theirs = {f"{task}: M3 − M0": [row.M3 - row.M0] for task, row in cells.iterrows()}
theirs["trivia_qa: M3 − M0"] = list(-listed.get_group("trivia_guard"))
theirs["hotpot_qa: M3G − M3"] = [cells.M3G.hotpot_qa - cells.M3.hotpot_qa]
theirs["puzzles: M3Q − M3G"] = list(listed.get_group("puzzle_wording"))

rows, models = [], ", ".join(recording.scores().model.unique())
for task, strategy, baseline in CONTRASTS:
    for rule, marking in MARKINGS.items():
        found, label = changes(task, strategy, baseline, rule), f"{task}: {strategy} − {baseline}"
        rows.append(
            {"model": models, "task": task, "strategy": strategy, "baseline": baseline}
            | {"label": label, "marking": marking, "problems": len(found)}
            | dict(zip(["gained", "lost"], stats.signs(found), strict=True))
            | stats.columns("difference", stats.difference(found))
            | {"the paper": ", ".join(f"{d:+.0%}" for d in sorted(theirs.get(label, [])))}
            | {"p": stats.sign_test(found)}
        )
contrasts = pd.DataFrame(rows)
saved = contrasts.rename(columns={"difference_low": "low", "difference_high": "high"})
shown = stats.readable(contrasts, "+.0%").loc[:, "label":"the paper"]
report.table("guard_contrasts", saved, show=shown)

# %%
report.figure(
    "guard_contrasts",
    guard.plots.differences(contrasts, "What the block and the guard change", "marking", theirs),
    alt="Paired differences in accuracy on each recorded task, under two markings, with "
    "intervals and the paper's values.",
)

# %% [markdown]
# Our HotpotQA problems all have facts, so the fallback never fires on them: there `M3G` and `M3`
# differ only in the wording around the block.
#
# ## Their prompts and ours
#
# Both tell the model to use only an empty block. Under the authors' it tends to invent a list of
# facts and go on. Under ours it more often takes the instruction at its word. The table counts
# refusals, by the phrases of the search above.

# %%
counted = trivia.groupby(["task", "strategy"]).refusal.agg(replies="size", refusals="sum")
report.table("guard_refusals", counted.reset_index())

# %% [markdown]
# ## A loss needs something to lose
#
# The paper's model gets all its trivia right, and ours does not. So here is the change from `M3` as
# a share of what `M0` gets right. The second line keeps only the questions that the model knows,
# judged by a separate reply: the one to `M0` under our prompts.

# %%
greedy = recording.scores().query("sample == 0")
right = greedy.pivot(index=["model", "problem"], columns=["task", "strategy"], values="correct")
both = right.trivia_qa[["M0", "M3"]].dropna().astype(float)
losses = {"as a share of M0's accuracy": (len(both), stats.ratio(both.M3 - both.M0, both.M0))}
known = both[right["trivia_qa, our prompts"].M0.reindex(both.index).eq(True)]
losses["on questions that it knows"] = (len(known), stats.difference(known.M3 - known.M0))
relative = pd.DataFrame(
    {"measure": name, "problems": count} | stats.columns("change", estimate)
    for name, (count, estimate) in losses.items()
)
report.table("guard_trivia_relative", relative, show=stats.readable(relative, "+.0%"))

# %% [markdown]
# ## Claims
#
# A claim holds if its whole interval agrees with the paper, and differs if none of it does.

# %%
ledger = report.published("claims").set_index("id")
for claim, task, strategy, baseline in [
    ("guard_trivia_hurts", "trivia_qa", "M3", "M0"),
    ("guard_trivia_loss", "trivia_qa", "M3", "M0"),
    ("guard_wording_helps", "trivia_qa", "M3W", "M3"),
    ("guard_hotpot_hurts", "hotpot_qa", "M3", "M0"),
    ("guard_hotpot_fallback", "hotpot_qa", "M3G", "M3"),
    ("guard_gsm", "gsm_hard", "M3", "M0"),
    ("guard_arc", "arc", "M3", "M0"),
    ("guard_wording_harms", "puzzles", "M3Q", "M3G"),
]:
    found, strictly = (changes(task, strategy, baseline, rule) for rule in MARKINGS)
    note = f"Our marking gives {stats.text(stats.difference(strictly), '+.1%')}. "
    report.claim(
        claim,
        stats.difference(found),
        own_setup=False,
        basis=recording.basis,
        note=note + to_decide(found, ledger.loc[claim]),
        evidence="guard_contrasts",
    )

# %%
counts = fires.set_index("kind")
for claim, exceptions, note in [
    ("guard_fallback_restores", counts.problems.trivia - counts["M3G is M0"].trivia, "is always"),
    ("guard_fallback_inert", counts["M3G is M0"].puzzles, "is never"),
]:
    note = f"On such problems the authors' M3G {note} the prompt of M0."
    report.claim(claim, exceptions, by_construction=True, note=note, evidence="guard_fallback")
ours = changes("trivia_qa, our prompts", "M3", "M0", "paper")
authors = changes("trivia_qa", "M3", "M0", "paper")
report.finding(
    "guard_prompts_decide",
    f"On TriviaQA an empty block changes accuracy by {100 * ours.mean():+.0f} points in our "
    f"wording, and by {100 * authors.mean():+.0f} in the authors' (the difference).",
    stats.difference((ours - authors).dropna(), limit=2),
    basis=recording.basis,
    headline=True,
    note="Our prompts also have two worked examples, and ask for shorter replies.",
    evidence="guard_contrasts",
)
clear = (contrasts.difference_low > 0) | (contrasts.difference_high < 0)
split = clear.groupby(contrasts.label).nunique().loc[lambda kinds: kinds > 1].index
report.finding(
    "guard_markings_split",
    "Contrasts whose interval excludes zero under one marking, but not under the other.",
    len(split),
    basis=recording.basis,
    note=f"Of {contrasts.label.nunique()}: {'; '.join(split) or 'none'}.",
    evidence="guard_contrasts",
)
report.not_run("guard_wording_cells", "The paper's fourteen cells, which it does not list.")
report.finish()

# %% [markdown]
# ## Try this
#
# A fair marker should not favour a strategy. Count the replies that the rules disagree on.
#
# ```python
# recording.replies.groupby(["task", "strategy"]).disputed.agg(["size", "sum"])
# ```
