# %% [markdown]
# # Start here
#
# Four papers each spend some kind of memory to buy accuracy. These notebooks teach each paper's
# method, run it, and check the paper's claims one by one. You need not have read the papers.
#
# | paper | it asks | begin at |
# |---|---|---|
# | 1 | How much memory does it take to follow two hidden numbers? | [10](10_support_task.ipynb) |
# | 2 | What does accuracy cost where far reads take more energy? | [20](20_parity_machine.ipynb) |
# | 3 | Can a frozen language model store skills as gates? | [30](30_memory_controllers.ipynb) |
# | 4 | Which prompts help a small model, and do verifiers? | [40](40_guard_strategies.ipynb) |
#
# The papers are independent, so take them in any order. Papers 1 and 2 need no language model.
# Papers 3 and 4 download small ones, and read their long experiments from recordings. For the
# verdicts alone, go to [the article](90_summary.ipynb).
#
# ## Write the methods yourself
#
# Each paper has a worksheet of about two hours. You write its method from nothing, a check says at
# once what is wrong, and you end by getting a result of the paper from your own code. They are in
# `notebooks/course`:
#
# 1. [How many slots does it take?](course/1_support.ipynb)
# 2. [The cheapest circuit that finds a secret](course/2_parity.ipynb)
# 3. [A memory made of gates](course/3_memory.ipynb)
# 4. [Did the model earn that gain?](course/4_guard.ipynb)
#
# ## How to use a notebook
#
# - Its outputs are stored, so you can read it without running it. To run it, choose
#   *Run → Run All Cells*. Long work is cached, and a second run is quick.
# - The first code cell holds its parameters. After you change one, run the notebook from its top.
#   Its last cell then sets your numbers beside the paper's.
# - What you run here is written under `runs/explore`, and each table links to its CSV.
# - Each notebook ends with its claims, a link to the next one, and something to try.
#
# ## What a verdict means
#
# | verdict | meaning |
# |---|---|
# | reproduced, contradicted | With the paper's own set-up, our value is in tolerance, or is not. |
# | consistent, differs | With another model or sample, our interval agrees with it, or does not. |
# | by construction | It could not have come out otherwise. |
# | inconclusive | Our models or samples cannot tell. That is not a failure. |
# | not run | Its note says what it would need. |
#
# ## All the notebooks

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from memfront import report
from memfront.report import summary

run = report.start("00_start", profile, out)
summary.contents()
report.finish()

# %% [markdown]
# ## Try this
#
# Follow a program of paper 1 with a memory of four slots, and see candidates come and go.
#
# ```python
# from memfront import support
#
# program = support.parse("A=A+3; B%5=2; B=B-A", modulus=11)
# support.plots.slots_by_step(support.trace(program, support.Memory(4)));
# ```
