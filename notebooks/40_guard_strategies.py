# %% [markdown]
# # Giving a model a memory in its prompt
#
# **The question.** A language model knows only its weights and its prompt, so the cheapest memory
# is text. Before asking a question, one can repeat its facts as a list, in groups or as a graph.
# Paper 4 compares sixteen such ways to write a prompt, which it calls *strategies*. What does the
# model really get to read under each?
#
# **The answer.** A block of facts, the question, and an instruction. Several of the sixteen
# strategies give the very same prompt on any one problem, so the paper's remedy for trivia works by
# construction: it sends the plain question. Whether a block helps is the question of
# [the next notebook](41_guard_factorial.ipynb).

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
rule = "paper"  # how replies are marked: by the authors' rule, or "strict" for ours
problems = 8  # for the small study that is run here
seed = 0  # draws the generated problems

# %%
import pandas as pd

from memfront import guard, report
from memfront.guard import strategies

run = report.start("40_guard_strategies", profile, out)

# %% [markdown]
# ## One prompt
#
# A *problem* has a question, a list of facts that the question already contains, and a *key*, which
# is the right answer. Here is one under the strategy that the paper studies most, in the authors'
# words. The paper calls it M3.

# %%
facts = ["Ada works for Boris.", "Boris lives in Lima.", "Chloe lives in Oslo."]
question = "\n".join([*facts, "", "In which city does Ada's employer live?"])
problem = guard.Problem("employer", question, "Lima", facts, "facts")
print(guard.Study([problem], "M3", prompt_set="paper").prompts["M3"][0])

# %% [markdown]
# The prompt opens with a *block*, which repeats the facts in groups. It closes by telling the model
# to use only that block. The other strategies change the block or leave it out:
#
# | name | what stands before the question |
# |---|---|
# | M0 | Nothing. This is the plain question. |
# | M1 | Nothing, but the model is asked to list the facts itself. |
# | M2, M3, M4 | The facts as a list, in groups, or as a graph. |
# | B0 | The whole problem once more, according to the paper. |
# | B1 | The three facts that match the question best. |
#
# Our own version of the three blocks is this short.

# %%
report.source(strategies.listing, strategies.groups, strategies.graph)

# %% [markdown]
# ## The guard
#
# A trivia question has no facts. Its block is empty, and the instruction forbids everything else.
# The paper's remedy is called the *guard*, and it has two parts.
#
# - The *fallback* gives the plain question whenever there is nothing to put in the block.
# - The *rewording* replaces "use only the facts" by an instruction to use the block only as an aid,
#   and to go by the question where the two differ. We call this wording "the question decides".
#
# The letter G after a name adds the fallback, W adds the rewording, and Q adds both. Three blocks
# with four endings make twelve strategies, and M0, M1, B0 and B1 make sixteen. Choose one, and a
# task.


# %%
tasks = {"trivia": "recall", "facts to chain": "two_hops", "a logic puzzle": "puzzles"}
examples = {name: guard.load_task(task, 1, seed=seed)[0] for name, task in tasks.items()}


def prompt(task, strategy):
    return guard.Study([examples[task]], strategy, prompt_set="paper").prompts[strategy][0]


choices = ["M3", *(name for name in guard.STRATEGIES if name != "M3")]
report.explore(prompt, alt="The prompt of one strategy.", task=list(tasks), strategy=choices)

# %% [markdown]
# Without facts the fallback always applies, and with them it never does. This table reads that off
# the authors' own prompts, by asking whether each sends the plain question on trivia. It also
# counts how often one fact appears word for word. M4 counts once, since its graph rewrites the
# fact.

# %%
fact, plain = examples["facts to chain"].constraints[0], prompt("trivia", "M0")
shapes = pd.DataFrame({"strategy": guard.STRATEGIES})
shapes["plain_on_trivia"] = [prompt("trivia", name) == plain for name in shapes.strategy]
shapes["copies_of_a_fact"] = [
    prompt("facts to chain", name).count(fact) for name in shapes.strategy
]
report.table("guard_prompts", shapes)
falls_back = shapes.groupby(shapes.strategy.str[2:]).plain_on_trivia
statements = {
    "every G and Q strategy falls back on trivia": falls_back.all()[["G", "Q"]].all(),
    "no W strategy does": not falls_back.any()["W"],
}
report.table("guard_prompt_statements", statements)

# %% [markdown]
# So on trivia, a strategy with the fallback is the plain question under another name. The table
# also shows one slip: the paper says that B0 repeats the problem, and its prompt has each fact only
# once.
#
# ## Marking a reply
#
# A reply is free text. To mark it, a *rule* first finds the final answer, and then compares that
# with the key. The authors' rule passes any answer that holds the key or shares its last word, but
# it trips over formatting. Ours is strict about the meaning. Here are some replies that they
# disagree on.


# %%
def passes(reply, key, rule):
    return guard.is_correct(guard.extract_answer(reply, rule), guard.Problem(0, "?", key), rule)


cases = {"**Answer**: Bob": "Bob", "Answer: $1,250.00": "1250", "Answer: not Bob": "Bob"}
cases |= {"Answer: -8 °C": "8 °C", "Answer: historical fiction": "science fiction"}
marks = pd.DataFrame(cases.items(), columns=["reply", "key"])
for name, label in {"paper": "the authors' rule passes it", "strict": "ours passes it"}.items():
    marks[label] = [passes(reply, key, name) for reply, key in cases.items()]
report.table("guard_rule_cases", marks)

# %% [markdown]
# We judge the paper's claims by its own rule. The parameter `rule` lets you see what ours would
# change.
#
# ## A small study
#
# A *study* puts every problem to a model under every strategy. This one asks a very small model for
# a few capital cities. It shows the method, and is too small to decide anything.

# %%
capitals = guard.load_task("recall", 2 if run.smoke else problems, seed=seed)
study = guard.Study(capitals, "M0,M3,M3W,M3G", sampling=guard.Sampling(0, 32), task="capitals")
scores = guard.score(guard.demonstrate(study, run), rule=rule)
live = guard.summarise(scores)["accuracy"]
shown = live[["strategy", "same_as", "problems", "accuracy", "low", "high"]]
report.table("guard_strategies", live, ".0%", show=shown)

# %% [markdown]
# The study noticed that M3G is the same as M0 here, and asked those prompts only once. The columns
# `low` and `high` bound each accuracy with 95% confidence, and they are far too wide to compare.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Count the words that each strategy adds to a puzzle. For questions and prompts of your own, the
# manual has a tutorial.
#
# ```python
# words = {name: len(prompt("a logic puzzle", name).split()) for name in guard.STRATEGIES}
# pd.DataFrame(words.items(), columns=["strategy", "words"])
# ```
