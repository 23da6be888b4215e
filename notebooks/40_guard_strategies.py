# %% [markdown]
# # Sixteen ways to hand a model its memory
#
# A prompt can repeat a problem's facts as a list, as groups or as a graph before it asks the
# question. Does that help a small model? The fourth paper, *meme-core*, tries sixteen such
# strategies. This notebook shows each prompt, runs them side by side, and counts their cost.
#
# **The answer.** On any one problem only ten of the sixteen differ. Every block costs tokens, and
# we could not show that any buys accuracy from models as weak as ours. How a reply is marked
# matters too: the authors' rule and a strict one disagree, mostly in the model's favour.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0
allow_code = False  # in `full` and `paper`, also run HumanEval's generated code

# %%
import pandas as pd

from memfront import guard, report
from memfront.guard.analysis import advice, plots
from memfront.guard.analysis import tables as analysis
from memfront.guard.studies import plans

run = report.start("40_guard_strategies", profile, out)

# %% [markdown]
# ## The prompts
#
# `M0` is the bare question, and `M1` asks the model to list the facts itself. `M2`, `M3` and `M4`
# put a block first: a list, groups by entity, or a graph. Each has three variants. `W` says that
# the question, not the block, has the last word. `G`, the guard, falls back to `M0` when there is
# nothing to structure. `Q` does both. `B0` gives the problem twice, and `B1` retrieves three items.
#
# Each benchmark has a generated stand-in of the same shape. Choose a task and a strategy:

# %%
tasks = ["two_hops", "recall", "puzzles", "arithmetic", "choices", "code"]
examples = {task: guard.load_task(task, 1, seed=seed)[0] for task in tasks}


def prompt(task, strategy):
    return guard.GuardedMemory(strategy, guard.bm25).render(examples[task])


report.explore(
    prompt,
    alt="The prompt that one strategy makes of one problem.",
    task=tasks,
    strategy=["M3", *(name for name in guard.STRATEGIES if name != "M3")],
)

# %%
guarded = [name for name in guard.STRATEGIES if name[2:] in ("G", "Q")]
report.claim(
    "guard_falls_back",
    {prompt("recall", s) for s in guarded} == {prompt("recall", "M0")},
    by_construction=True,
)
kept = all(prompt("recall", s).split("\n\n")[0].endswith("(none)") for s in ("M2W", "M3W", "M4W"))
report.claim("guard_w_keeps_block", kept, by_construction=True)

# %% [markdown]
# ## Which strategies are the same?
#
# With material to structure, the fallback never fires. Without any, it always does. Either way six
# strategies repeat another's prompt, and a study generates each distinct prompt once.

# %%
studies = [plans.standin_study(run, task, "all", seed=seed) for task in ("recall", "two_hops")]
print(*studies, sep="\n\n")

# %% [markdown]
# ## Side by side
#
# `recall` asks for capitals and has nothing to structure, like TriviaQA. `two_hops` chains two
# facts, like HotpotQA. Generated tasks show the method; they decide none of the paper's claims.
# A reply with no answer, or one that ran out of tokens, is counted apart from a wrong one.

# %%
scores = guard.score(sample for study in studies for sample in plans.run(study, run))
table = analysis.accuracy(scores)
shares = dict.fromkeys(["accuracy", "low", "high", "wrong", "no_answer", "cut_off"], ".0%")
columns = ["model", "task", "strategy", "problems", *shares, "tokens"]


def distinct(table):
    return table.query("same_as == ''")[columns].assign(model=lambda t: t.model.map(plots.plain))


report.table("guard_strategies", table, shares | {"tokens": ".0f"}, show=distinct(table))

# %%
report.figure(
    "guard_strategies",
    plots.accuracy(table, "Sixteen strategies are ten prompts"),
    alt="Accuracy of each distinct strategy on two generated tasks, with wide intervals.",
)

# %%
report.figure(
    "guard_pareto",
    plots.pareto(table, "Every memory costs more tokens than the bare question"),
    alt="Accuracy against tokens spent for each strategy; M0 is the cheapest on both tasks.",
)

# %% [markdown]
# A study ends with advice, and acts only on differences that survive Holm's correction.

# %%
report.table("guard_advice", advice.recommend(scores))

# %% [markdown]
# ## The real benchmarks
#
# `full` and `paper` run them. The other profiles redo the statistics from a recording of two
# SmolLM2 models, which holds numbers only. It uses the first problems of public samples:
# ARC-Challenge's validation split, HotpotQA's train split cut down to the supporting sentences and
# one distractor, a TriviaQA subset with short answers, and ZebraLogic puzzles of at most three
# houses and three attributes, each with one question that no single clue answers.

# %%
real, basis = plans.benchmark_scores(run, seed, allow_code)
real_table = analysis.accuracy(real)
print(f"These numbers are {basis}.")
report.table("guard_benchmarks", real_table, shares | {"tokens": ".0f"}, show=distinct(real_table))

# %%
report.figure(
    "guard_benchmarks",
    plots.accuracy(real_table, "The real benchmarks; dashes mark blind guessing"),
    alt="Accuracy of M0 and the M3 variants for each model and benchmark, with 95% intervals.",
)
report.not_run(
    "guard_model_tables",
    "The authors' problem sets and samples, which we do not have. The paper profile runs their "
    "models on the public benchmarks instead.",
)

# %%
curves = real_table.query("same_as == '' and task in ['trivia_qa', 'hotpot_qa']")
curves = curves.assign(
    series=curves.task + ", " + curves.model.map(plots.plain), memory=curves.tokens
)
report.tradeoff(
    curves.sort_values(["series", "memory"]),
    title="Prompt memory: M0, M3 and M3W",
    xlabel="tokens a problem",
    ylabel="accuracy",
)

# %% [markdown]
# ## Who marks the replies?
#
# The authors' rule accepts any answer that contains the key or shares its last word, and misses
# answers in bold or with a thousands separator. Ours is the default; theirs is `rule="paper"`.

# %%
cases = [
    ("**Answer**: Bob", "Bob"),
    ("Answer: $1,250.00", "1250"),
    ("Answer: not Bob", "Bob"),
    ("Answer: very short", "short"),
    ("<think>Answer: Bob? wait", "Bob"),
]


def marked(text, key, rule):
    return guard.is_correct(guard.extract_answer(text, rule), guard.Problem(0, "Who?", key), rule)


marks = [(*case, marked(*case, "strict"), marked(*case, "paper")) for case in cases]
report.table("guard_rule_cases", pd.DataFrame(marks, columns=["reply", "key", "ours", "paper"]))

# %% [markdown]
# On real replies the two differ most where answers are free text. Neither is ground truth: ours
# also refuses a right answer that is buried in a sentence of the model's own.

# %%
gap = analysis.rule_gap(real[real.task != "humaneval"])
report.table("guard_rules", gap)
report.finding(
    "guard_rule_gap",
    "Share of real replies that the authors' marking rule and a strict one mark differently.",
    (gap.only_paper + gap.only_strict).sum() / gap.replies.sum(),
    basis=basis,
    note=f"{gap.only_paper.sum()} pass only theirs, and {gap.only_strict.sum()} only ours.",
)

# %% [markdown]
# ## Claims, and something to try
#
# Put fifty of your own questions in a CSV with the columns `question` and `expected`, and run
# `memfront guard run mine.csv --model NAME --out runs/mine`.

# %%
report.finish()
