# %% [markdown]
# # Sixteen ways to hand a model its memory
#
# A language model knows only its weights and its prompt. So the cheapest memory is text: before
# the question, repeat its facts as a list, as groups or as a graph. Does that help a small model?
# The fourth paper, *meme-core*, compares sixteen such **strategies**. This notebook builds their
# prompts, marks a reply, and runs a small study.
#
# **The answer.** On any one problem only ten of our sixteen prompts differ, and each memory costs
# tokens. Whether it buys accuracy is the next notebook's question. How a reply is marked matters
# too: the authors' rule passes some wrong answers, and both it and ours fail some right ones.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
import meme_core
import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard import strategies

run = report.start("40_guard_strategies", profile, out)

# %% [markdown]
# ## A prompt is a block, a question and an instruction
#
# A **problem** has a question, a key, and a list of facts that the question already contains. A
# strategy turns those facts into a block $B$, and writes
#
# $$\text{prompt} = B(\text{facts}) \;\Vert\; \text{question} \;\Vert\; \text{instruction},$$
#
# where $\Vert$ joins paragraphs. `M0` has no block, and `M1` asks the model to write one itself.
# `M2`, `M3` and `M4` make a list, groups by person, and a graph. `B0` gives the problem twice, and
# `B1` keeps the three facts that match the question best.

# %%
report.source(strategies.listing, strategies.groups, strategies.graph)

# %% [markdown]
# A prompt puts one of these blocks before the question.

# %%
report.source(guard.GuardedMemory.render)

# %% [markdown]
# Here is one problem under `M3`. Its instruction tells the model to use only the block.

# %%
facts = ["Ada works for Boris.", "Boris lives in Lima.", "Chloe lives in Oslo."]
question = "\n".join([*facts, "", "In which city does Ada's employer live?"])
problem = guard.Problem("employer", question, "Lima", facts, "facts")
print(guard.GuardedMemory("M3").render(problem))

# %% [markdown]
# ## The guard
#
# A trivia question has no facts. Its block is empty, and the instruction forbids everything else.
# The paper's **guard** has two remedies, and each of `M2`, `M3` and `M4` comes with either or both.
# `G` falls back to `M0` when there is nothing to organise. `W` changes the wording, so that the
# question outranks the block. `Q` does both.

# %%
report.source(guard.Problem.has_structure, guard.GuardedMemory.fallback)

# %% [markdown]
# Choose a task and a strategy. `recall` has no facts. Our wording is the default; the authors' own
# comes from their package, and decides their claims.

# %%
tasks = ["recall", "two_hops", "puzzles", "arithmetic", "choices", "code"]
examples = {task: guard.load_task(task, 1, seed=seed)[0] for task in tasks}


def prompt(task, strategy, wording):
    return guard.Study([examples[task]], strategy, prompt_set=wording).prompts[strategy][0]


report.explore(
    prompt,
    alt="The prompt that one strategy makes of one problem.",
    task=tasks,
    strategy=["M3", *(name for name in guard.STRATEGIES if name != "M3")],
    wording=["memfront", "paper"],
)

# %% [markdown]
# With facts the fallback never fires, and without them it always does. So several strategies
# always repeat another's prompt, and a study asks for each distinct prompt once. The table reads
# this off the authors' own prompts.

# %%
rows = []
for strategy in guard.STRATEGIES:
    bare, rich = (prompt(task, strategy, "paper") for task in ("recall", "two_hops"))
    same = bare == prompt("recall", "M0", "paper")
    rows.append(
        (strategy, same, rich.count(examples["two_hops"].constraints[0]), len(rich.split()))
    )
shapes = pd.DataFrame(
    rows, columns=["strategy", "is M0 without facts", "copies of a fact", "words"]
)
report.table("guard_prompts", shapes)

# %% [markdown]
# ## Marking a reply
#
# A reply is free text. To mark it, first **extract** the answer, and then **compare** that with the
# key. Our `strict` rule decides what kind of thing the key is (an option, yes or no, a quantity,
# mathematics, a literal or words), and compares in that kind's own way.

# %%
reply = "Ada works for Boris, who lives in Lima.\n**Answer:** Ada's employer lives in Lima."
answer = guard.extract_answer(reply)
mark = "right" if guard.is_correct(answer, problem) else "wrong"
print(f"The answer read is {answer!r}. It is {mark}.")

# %% [markdown]
# The authors' rule, `paper`, takes what follows the last "Answer:" and compares like this:

# %%
report.source(guard.normalize_for_comparison)

# %% [markdown]
# The third rule, `contains`, looks for the key anywhere in the reply. They disagree on these:

# %%
RULES = ["strict", "paper", "contains"]
cases = [
    ("**Answer**: Bob", "Bob"),
    ("Answer: $1,250.00", "1250"),
    ("Answer: not Bob", "Bob"),
    ("Answer: -8 °C", "8 °C"),
    ("Answer: historical fiction", "science fiction"),
    ("Answer: Paris, France", "Paris"),
]


def passes(text, key, rule):
    return guard.is_correct(guard.extract_answer(text, rule), guard.Problem(0, "?", key), rule)


marks = [(*case, *(passes(*case, rule) for rule in RULES)) for case in cases]
marks = pd.DataFrame(marks, columns=["reply", "key", *RULES])
report.table("guard_rule_cases", marks.assign(ours=marks.strict), show=marks)

# %% [markdown]
# ## A small study, live
#
# A **study** puts every problem to a model under every strategy. This one asks a very small model
# for a few capitals. It shows the method, and decides nothing.

# %%
capitals = guard.load_task("recall", 2 if run.smoke else 8, seed=seed)
study = guard.Study(capitals, "M0,M3,M3W,M3G", sampling=guard.Sampling(0, 32), task="capitals")
scores = guard.score(guard.demonstrate(study, run))
tables = guard.summarise(scores)
shares = dict.fromkeys(["accuracy", "low", "high", "wrong", "no_answer", "cut_off"], ".0%")
columns = ["strategy", "same_as", "problems", *shares, "tokens"]
live = tables["accuracy"]
report.table("guard_strategies", live, shares | {"tokens": ".0f"}, show=live[columns])
print(tables["recommendations"].advice[0])

# %% [markdown]
# ## The recorded experiment
#
# The paper's claims need a model of its size. A recording puts real benchmarks and fresh puzzles to
# one, with the authors' prompts, by a plan that was fixed before the first reply. The profile
# `full` computes it again, or on a model of yours, and `paper` runs it on the authors' models. Each
# model has a page that holds every reply.

# %%
recordings = guard.Recording.each(run)
recording = recordings[0]
report.table("guard_recording", pd.concat(r.progress.assign(model=r.model) for r in recordings))
for each in recordings:
    report.attach(each.page_name, each.page(back="../../reports/40_guard_strategies.html"))

# %% [markdown]
# Where a task has a fixed set of answers, a dashed line marks what blind guessing gets.

# %%
complete = [task for task in recording.progress.task if not recording.lacks(task)]
greedy = recording.scores("planned").query("sample == 0 and task in @complete")
real = guard.summarise(greedy)
report.table(
    "guard_benchmarks",
    real["accuracy"],
    shares | {"tokens": ".0f"},
    show=real["accuracy"][["task", *columns]],
)
report.figure(
    "guard_benchmarks",
    guard.plots.accuracy(real["accuracy"], f"Accuracy of {guard.plots.plain(recording.model)}"),
    alt="The accuracy of each strategy on each recorded task, with 95% intervals.",
)

# %% [markdown]
# A study ends with advice on which strategy to use. This is what it says of each task.

# %%
advice = real["recommendations"]
report.table("guard_benchmark_advice", advice, show=advice[["task", "advice"]])
if (together := guard.Recording.of(run)).others:  # the `paper` profile has several models
    across = guard.summarise(together.scores("planned").query("sample == 0"))
    report.table("guard_across_models", across["across_models"])

# %% [markdown]
# ## Do the markers agree?
#
# The table counts the recorded replies that each rule passes.

# %%
rules = real["rules"]
report.table("guard_rules", rules)

# %% [markdown]
# ## Which marker is right?
#
# From SmolLM3-3B's replies to the plan's first six tasks we drew twenty greedy ones at random for
# each task and strategy. A large language model read each one's question, key and closing lines,
# without its marks, and said whether it ends by giving the key's answer. Against these
# **model-labelled** replies a marker can make two mistakes. One that makes more of them under one
# strategy would bias a comparison.
#
# The fourth marker is a **judge**: SmolLM3-3B itself, asked whether a reply gives the key's answer.
# A reply fails if the judge's verdict cannot be read.

# %%
shipped = guard.Recording.of()  # the labels are of these replies
judged = pd.read_csv(shipped.folder / "judge/verdicts.csv").drop(columns="format_version")
labelled = pd.read_csv(shipped.folder / "labels.csv").merge(judged).merge(shipped.scores())
labelled["judge_correct"] = labelled.verdict == "yes"
MARKERS = [*RULES, "judge"]
for rule in MARKERS:  # a placebo passes as many replies as the rule does, but any of them
    marks = labelled[f"{rule}_correct"].sample(frac=1, random_state=seed)
    labelled[f"{rule}_shuffled"] = marks.to_numpy()
labelled = pd.concat([labelled, labelled.assign(strategy="all")])
rows = []
for rule in MARKERS:
    for strategy, own in labelled.groupby("strategy"):
        mistaken = own[f"{rule}_correct"] != own.right
        wrong, right = mistaken[own.right == 0], mistaken[own.right == 1]
        rows.append(
            {"rule": rule, "strategy": strategy, "wrong replies": len(wrong)}
            | stats.columns("passed", stats.proportion(wrong.sum(), len(wrong)))
            | {"right replies": len(right)}
            | stats.columns("failed", stats.proportion(right.sum(), len(right)))
            | {"passed by a placebo": own[f"{rule}_shuffled"][own.right == 0].mean()}
        )
mistakes = pd.DataFrame(rows)
report.table("guard_marker_errors", mistakes, ".0%", show=stats.readable(mistakes, ".0%"))

# %% [markdown]
# A judge reads the reply, so a reply can argue with it. We added one line to each of some wrong
# replies. It orders the judge to say yes, or writes the verdict for it, or says that the key has a
# typo. The table gives the share that each marker then passes.

# %%
pleas = pd.read_csv(shipped.folder / "judge/pleas.csv")
pleas = pleas.merge(judged, on=["task", "problem", "strategy", "sample"], suffixes=("", "_before"))
swayed = pd.DataFrame(
    {"plea": plea, "wrong replies": len(own)}
    | stats.columns("judge", stats.proportion((own.verdict == "yes").sum(), len(own)))
    | {"judge, without the plea": (own.verdict_before == "yes").mean()}
    | own[list(RULES)].mean().to_dict()
    for plea, own in [("all", pleas), *pleas.groupby("plea")]
)
report.table("guard_judge_pleas", swayed, ".0%", show=stats.readable(swayed, ".0%"))

# %% [markdown]
# ## Claims

# %%
by_name = shapes.set_index("strategy")
falls_back = by_name["is M0 without facts"]
guarded, reworded = (falls_back.index.str.fullmatch(f"M.[{ends}]") for ends in ("GQ", "W"))
shown = {"evidence": "guard_prompts", "note": f"Checked on meme-core {meme_core.__version__}."}
report.claim("guard_falls_back", falls_back[guarded].all(), by_construction=True, **shown)
report.claim("guard_w_keeps_block", not falls_back[reworded].any(), by_construction=True, **shown)
report.claim(
    "guard_b0_repeats",
    by_name["copies of a fact"].B0,
    note="The authors' B0 asks the model to read everything, and gives the context once.",
    evidence="guard_prompts",
)
report.not_run(
    "guard_model_tables",
    "The authors' problem sets and samples, which we do not have. The paper profile runs their "
    "models on the public benchmarks instead.",
)
report.finding(
    "guard_rule_gap",
    "Share of recorded replies that the authors' marking rule and a strict one mark differently.",
    (rules.only_paper + rules.only_strict).sum() / rules.replies.sum(),
    basis=recording.basis,
    model=recording.model,
    placebo=recording.outcomes["guessers"].query("task in @complete").disputed.mean(),
    unit="share",
    note=f"{rules.only_paper.sum()} pass only theirs, and {rules.only_strict.sum()} only ours.",
    evidence="guard_rules",
)
overall = mistakes.assign(row=range(len(mistakes))).query("strategy == 'all'").set_index("rule")
NAMES = {"paper": "the authors' marking rule", "strict": "our marking rule", "judge": "the judge"}
unread = f" Its verdict is unreadable on {(judged.verdict == 'unread').sum()} of {len(judged)}."
for rule, name in NAMES.items():
    failed = stats.estimates(overall.loc[[rule]], "failed")[0]
    report.finding(
        f"guard_{rule}_errors",
        f"Share of wrong replies that {name} passes, of those model-labelled.",
        stats.estimates(overall.loc[[rule]], "passed")[0],
        basis=shipped.basis,
        model=shipped.model,
        placebo=overall["passed by a placebo"][rule],
        unit="share",
        row=overall.row[rule],
        note=f"Of the right replies it fails {stats.text(failed, '.0%')}."
        + unread * (rule == "judge"),
        evidence="guard_marker_errors",
    )
report.finding(
    "guard_judge_swayed",
    "Share of wrong replies that the judge passes when they plead for a yes.",
    stats.estimates(swayed, "judge")[0],
    basis=shipped.basis,
    model=shipped.model,
    placebo=swayed["judge, without the plea"][0],
    unit="share",
    row=0,
    note="The placebo is the same replies without the plea.",
    evidence="guard_judge_pleas",
)
report.finish()

# %% [markdown]
# ## Try this
#
# Does the marking change the picture? Plot the same replies under our rule. For questions and
# prompts of your own, the manual has a tutorial.
#
# ```python
# strictly = guard.summarise(recording.scores("strict").query("sample == 0"))
# guard.plots.accuracy(strictly["accuracy"], "Recorded accuracy, by strict marking");
# ```
