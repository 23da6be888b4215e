# %% [markdown]
# # The guard's 2×2
#
# The paper finds that a block of structured memory hurts when there is nothing to put in it, and
# offers a guard. The guard changes two things: it **falls back** to plain prose, and it **words**
# the instruction so that the question outranks the block. Which of the two does the work?
#
# **The answer.** The fallback's effects are true by construction: where it fires, the prompt *is*
# the baseline's, and elsewhere it changes nothing. Only the block and the wording are empirical
# questions, and the models that we could run are mostly too weak to settle them.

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

run = report.start("41_guard_factorial", profile, out)

# %% [markdown]
# ## Four corners, two prompts or three
#
# |               | block wording | question wording |
# |---------------|---------------|------------------|
# | no fallback   | `M3`          | `M3W`            |
# | with fallback | `M3G`         | `M3Q`            |
#
# In the authors' code the block's heading also changes between corners. Here each factor changes
# one thing, so with accuracies $a$, $a_W$, $a_G$ and $a_Q$:
#
# $$\text{fallback} = \tfrac12 (a_G + a_Q - a - a_W), \qquad
#   \text{wording} = \tfrac12 (a_W + a_Q - a - a_G),$$
#
# and the interaction is $(a_Q - a_G) - (a_W - a)$. Each is computed problem by problem, and tested
# with an exact sign test. An effect is *inert* when its prompts cancel.

# %%
studies = [plans.standin_study(run, task, "all", seed=seed) for task in ("recall", "two_hops")]
scores = guard.score(sample for study in studies for sample in plans.run(study, run))
effects = analysis.factorial(scores)
formats = dict.fromkeys(["difference", "low", "high"], "+.0%") | {"p": ".2g", "p_holm": ".2g"}


def short(table):
    return table.assign(model=table.model.map(plots.plain))


report.table("guard_factorial", effects, formats, show=short(effects))

# %% [markdown]
# ## The real benchmarks
#
# The paper's claims are decided here, on the samples that the previous notebook describes. Each
# line is a paired difference on the same problems. The hollow markers are the paper's, from larger
# models and ten or twenty problems.

# %%
real, basis = plans.benchmark_scores(run, seed, allow_code)
print(f"These numbers are {basis}.")
block = analysis.compare(real).query("strategy == 'M3'").assign(label="block")
wording = analysis.compare(real, "M3").query("strategy == 'M3W'").assign(label="wording")
contrasts = pd.concat([block, wording]).drop(columns=["same_prompts", "p_holm"])
report.table("guard_contrasts", contrasts, formats, show=short(contrasts).drop(columns="label"))

# %%
cells, listed = report.published("guard_cells"), report.published("guard_differences")
theirs = {(row.task, "block"): [row.M3 - row.M0] for row in cells.itertuples()}
theirs["trivia_qa", "block"] = list(-listed.query("contrast == 'trivia_guard'").difference)
theirs[plans.PUZZLES, "wording"] = list(listed.query("contrast == 'puzzle_wording'").difference)
report.figure(
    "guard_contrasts",
    plots.effects(contrasts, "What the block (M3 − M0) and the wording (M3W − M3) change", theirs),
    alt="Paired differences for the block and for the wording on each benchmark, with intervals "
    "and the paper's values.",
)

# %%
real_effects = analysis.factorial(real)
shown = short(real_effects).query("not inert").drop(columns=["family", "inert"])
report.table("guard_benchmark_factorial", real_effects, formats, show=shown)

# %% [markdown]
# The paper's own summary is a sign test over models. It takes six models to reach $p < 0.05$.

# %%
across = analysis.across_models(real).rename(columns=plots.plain)
points = dict.fromkeys([*real.model.map(plots.plain), "median"], "+.0%") | {"p": ".2g"}
if len(across):
    report.table("guard_across_models", across, points, show=across.query("contrast == 'M3 - M0'"))

# %%
report.table("guard_benchmark_advice", short(advice.recommend(real)))

# %% [markdown]
# ## Claims
#
# A difference is averaged over the models that clearly beat guessing on the task. If none does,
# there is no accuracy to lose, and the verdict is `inconclusive` whatever the interval says.

# %%
FLOOR = "No model is clearly above guessing on this task."
for claim, task, strategy, baseline in [
    ("guard_trivia_hurts", "trivia_qa", "M3", "M0"),
    ("guard_trivia_loss", "trivia_qa", "M3", "M0"),
    ("guard_wording_helps", "trivia_qa", "M3W", "M3"),
    ("guard_hotpot_hurts", "hotpot_qa", "M3", "M0"),
    ("guard_gsm", "gsm_hard", "M3", "M0"),
    ("guard_arc", "arc", "M3", "M0"),
    ("guard_wording_harms", plans.PUZZLES, "M3Q", "M3G"),
]:
    estimate, able = analysis.pooled(real, task, strategy, baseline)
    best = real.query("task == @task and strategy == 'M0'").groupby("model").correct.mean().max()
    note = f"Not the paper's models or problems: with M0 the best here gets {best:.0%} right."
    floor = None if able else FLOOR
    report.claim(claim, estimate, own_setup=False, basis=basis, inconclusive=floor, note=note)

# %%
for claim, task, baseline in [
    ("guard_fallback_restores", "trivia_qa", "M0"),
    ("guard_fallback_inert", plans.PUZZLES, "M3"),
]:
    estimate, _ = analysis.pooled(real, task, "M3G", baseline)
    note = f"M3G and {baseline} are the same prompt on this task."
    report.claim(claim, estimate, basis=basis, by_construction=True, note=note)

report.claim(
    "guard_hotpot_fallback",
    analysis.pooled(real, "hotpot_qa", "M3G", "M3")[0],
    own_setup=False,
    basis=basis,
    note="With two or more facts the fallback cannot fire. Either the paper's problems had fewer, "
    "or its gain came from the heading, which its M3G also changes.",
)

# %% [markdown]
# To settle the rest, serve the paper's four models with Ollama and run
# `memfront reproduce --only guard --profile paper --base-url URL`.

# %%
report.finish()
