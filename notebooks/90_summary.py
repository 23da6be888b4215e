# %% [markdown]
# # What memory buys, and what it costs: four papers checked
#
# The memfront developers. This article is not peer reviewed, and has not been published. Every
# number in its results is read from the ledger of claims, which one command computes again.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
from memfront import report
from memfront.report import article, ledger, results, summary

run = report.start("90_summary", profile, out)
measured = article.gathered()
claims = results.claims(measured)

# %% [markdown]
# ## Abstract
#
# Four recent papers each spend some kind of memory to buy accuracy. We wrote their methods anew,
# ran them, and checked their statements one by one. Papers 1 and 2 need no language model, and we
# *reproduce* them: with the authors' random numbers and instruction sequences, we get their tables
# to the last digit. Two statements of paper 2 fail. Papers 3 and 4 are about language models that
# we could not run, so we *test* their claims on other models and problems. Paper 3's memories help
# their own tasks and can be found by a search, but their sum keeps little of the gain on three
# tasks of five. For paper 4, an empty block of facts in a prompt does cost right answers, and a
# solver's pick of four replies does beat one. We do not find the large harm that it reports from
# its second wording. We also report a way to need far fewer slots than paper 1 says, and circuits
# that are several times cheaper than the public records for paper 2's benchmark.
#
# ## What each paper claims
#
# **Paper 1** [1] follows two hidden numbers through arithmetic and occasional clues. Its memory has
# *slots*, each of which holds one candidate pair. With $p$ possible starting values, it claims that
# $p$ slots are exact, that fewer lose the truth on long programs, and that a wider vector is not
# the fix.
#
# **Paper 2** [2] is a benchmark. A program must find which few bits of a row decide its label, on a
# machine where only reading memory costs energy, and far memory costs more. It claims that trying
# every candidate is cheapest on a small problem, and that a large one takes linear algebra.
#
# **Paper 3** [3] stores a task as a *memory*: many thousands of gates, each of which slightly
# scales one signal inside a frozen language model. It gives a protocol and no figures. A memory
# should help its own task most, be found by a search over stored prompts, and be combined with
# others by adding them.
#
# **Paper 4** [4] puts a block of facts before a question. It claims that an empty block hurts, and
# that telling the model that the question decides repairs this but hurts logic puzzles. It also
# claims that letting a solver pick the best of four replies is a large gain.
#
# ## Methods
#
# We listed each paper's statements in a *ledger*, each with the paper's figure and a tolerance.
# Each statement points to one cell of a table that a notebook computes. Where we have the paper's
# own set-up, our value must lie within the tolerance. With another model or sample, the whole 95%
# interval must agree with the paper for the statement to *hold*, and none of it for the statement
# to *fail*. Otherwise it is *undecided*.
#
# Three further rules apply to language models. A statement is judged only if the model beats a
# blind guesser who goes through the same code. A comparison with a control is judged on the paired
# difference between the two. And a figure that a paper took from 10 or 20 problems fails only if
# the gap is too large for both samples. Models are never pooled.
#
# Paper 3 was tested on SmolLM2-135M and SmolLM2-1.7B [5], with samples of its five benchmarks.
# Paper 4 was tested on SmolLM3-3B [6] with its weights rounded to eight bits, using the authors'
# own prompts and marking. The sizes and rules of its main experiments were fixed before their first
# reply. Paper 3's statements are our own readings, and some of their rules were written after the
# run.
#
# ## Results
#
# Below, a number in brackets is a 95% interval, and a *point* is one hundredth of the problems. The
# first table counts the *headline* statements, which are the few that each paper's authors would
# name, and then all of them. Most of paper 1's are single cells of its tables.

# %%
titles = {paper.name: f"{paper.number}. {paper.title}" for paper in summary.papers(measured)}
ours = claims[claims.paper != ledger.OWN]
for name, rows in {"headline": ours[ours.headline], "all": ours}.items():
    shown = summary.score(rows).rename(index=titles).rename_axis(f"{name} statements")
    report.table(f"summary_{name}_claims", results.count_by(rows, "paper"), show=shown)

# %%
points = article.tradeoff_points(measured)
alt = "Four panels, each with one result about one paper."
report.figure("summary_tradeoffs", article.tradeoff_figure(points), alt, key=True)

# %%
article.text(
    """
    ### Paper 1 is reproduced

    Every cell of its tables comes out to the printed digit. For example, with 16 slots for 31
    starting values, the probability put on a possible answer after 24 steps is
    {support.main.half:value}, where the paper has 0.69.

    The threshold of one slot for each starting value belongs to the paper's way of filling them.
    Until the first clue, the candidates lie on a line that four numbers describe. A *lazy start*
    keeps those, and fills its slots only then. With 7 slots for 31 values it is exact in
    {support.lazy:value} of programs (panel 1). A dense vector can be exact too, with weights set by
    hand, but it takes the square of that many numbers. Whether training can find such a vector is
    {support.wider_is_no_fix:verdict}.

    ### Paper 2 is reproduced, and two of its statements fail

    Its circuits have exactly the published energies and accuracies. The cheapest circuit that
    always solves the small problem costs {parity_t1_mask_energy:value}, and its scan for the large
    one costs {parity_t3_scan_energy:value}. But one try of information-set decoding, which solves
    the equations on a guess of the columns, succeeds with probability {parity_isd_prange}. The
    paper says 0.0425, which ignores that the chosen columns are often dependent. It also says that
    trying every candidate needs 2.1 times the longest program that the benchmark allows, and our
    circuit needs {parity_t3_packed_margin:value} times that length.

    By packing bits and placing busy values in near memory, we built circuits that cost at least
    {parity_records:value} times less than each public record of 2026-10-05 (panel 2). They have not
    been submitted.

    ### Paper 3, tested on smaller models

    The *loss* says how surprised a model is by the right answers. It is their negative
    log-probability, for each token. On each of five tasks the task's own memory lowers it, by at
    least {memory.own_memory_helps}, and by more than any other memory does. Filing memories under
    their training prompts repairs a search by shared words, by at least
    {memory.prompts_avoid_failure}. The paper's full search finds the right memory for nearly every
    query of four tasks, and for {memory.worst_recall} of the fifth's.

    The sum of all five memories loses most of the gain on three of the tasks. That it still helps
    every task is {memory.composed_memory_helps:verdict}: on the worst, it lowers the loss by
    {memory.composed_memory_helps}. In the sum, {memory.sum_saturates:value} of the gates hit their
    limit, which the paper's own check would not show.

    A lower loss need not be a better answer. On science questions, a memory trained on shuffled
    answers gets {memory.mostly_format} of the small model's fall in loss. The larger model does
    answer better, by {memory.skill_gain}, of which {memory.skill_arc_easy} are beyond shuffled
    answers (panel 3). Against four examples in the prompt its lead is
    {memory.skill_beside_examples}, so the examples do better. On three generated skills we cannot
    tell a memory apart from LoRA [7], the usual cheap way to fine-tune.

    ### Paper 4, tested on another model and other problems

    On 344 trivia questions that the model knows, an empty block of facts changes accuracy by
    {guard_trivia_hurts}, and the second wording wins back {guard_wording_helps}. Against a neutral
    rewording of the same length, the change is {guard_trivia_beyond_rewording}. A second, smaller
    model loses about as much, though its interval includes zero. On trivia that was not chosen for
    being known, the change is only {guard_any_trivia}.

    On 240 logic puzzles, the paper's second wording changes accuracy by {guard_wording_harms}. The
    paper reports losses of 10 to 40 points, so this statement {guard_wording_harms:verdict}, though
    narrowly. On 80 of the puzzles, a solver's pick of four random replies beats the model's one
    likeliest reply by {guard_bon_gains}. A majority vote of the four gains only {guard_vote_gain}
    on that reply. Panel 4 starts lower, from one random reply.

    Blind guesses gain from a solver too. On our earlier puzzles, which have three possible answers,
    they gain {guard_guesser_gains:value}, which is as much as the paper's largest gain. The paper's
    own selector compares each reply with the answer key, and a real solver accepts the same
    answers. The one gain that it calls significant is no longer so once we allow for its four
    models, when its p-value is {guard_bon_corrected}.
    """,
    measured,
)

# %% [markdown]
# These are all the statements that fail. For a yes-or-no statement, 1 is yes.

# %%
failing = ours[ours.verdict.isin(ledger.FAILING)]
shown = results.readable(failing).assign(paper=failing.paper.map(titles).str[0])
report.table("summary_doubtful", shown[["paper", "statement", "published", "measured"]])

# %% [markdown]
# ## Deviations from the papers
#
# | paper | the paper | we |
# |---|---|---|
# | 1 | computes in 32-bit numbers | use 64 bits, and agree to 0.00001 |
# | 1 | trains no model | train small ones, to test its remark on wider vectors |
# | 2 | pools six suites with hidden keys | pool 96 suites with published keys |
# | 2 | times its own scorer | do not time it again |
# | 3 | uses Qwen2.5-0.5B, and 240 steps of 8 rows | use SmolLM2-135M, and 64 steps of 2 rows at a higher learning rate |
# | 3 | draws rows from whole benchmarks | draw them from samples of a few hundred rows |
# | 3 | has no controls | add scrambled gates, shuffled answers, examples in the prompt, and LoRA |
# | 4 | uses Qwen3, Llama 3.2, Phi-3.5 and Gemma 4 | use SmolLM3-3B, and SmolLM2-1.7B on trivia |
# | 4 | has 10 or 20 unpublished problems a task | have 40 to 344, from public benchmarks or generated |
# | 4 | has trivia that its model gets all right | keep the trivia that the model gets right under another prompt |
# | 4 | picks among replies by the answer key | pick by a solver that never sees the key |
#
# ## Limitations
#
# Papers 3 and 4 were tested on one family of models, so a statement that fails or is undecided here
# may be true of theirs. Paper 3's benchmark has one training for each task, and its intervals do
# not cover the luck of training. We chose paper 4's puzzles after harder kinds had left the
# model near guessing, and they are easier than the paper's may have been. For paper 4 we had only
# the authors' summary and their package, and not the preprint. Some statements could not be run,
# mostly because the papers do not list the data behind them. The ledger says what each would need.
#
# ## References
#
# 1. E. Florenzano. *Sparse Support Memory Executor Experiment*. 2026.
#    github.com/ericflo/small-model-experimentation
# 2. cybertronai. *Sparse parity: an accuracy–energy benchmark*. 2026.
#    github.com/cybertronai/sutro-problems
# 3. leochlon. *Persistent memory benchmark*, in ntkmirror. github.com/leochlon/ntkmirror
# 4. Abel. *Memory is the Cheap Axis*, as summarised in the package meme-core 0.2.0. 2026.
#    github.com/abell12134/meme-llm
# 5. Hugging Face. *SmolLM2*. huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct
# 6. Hugging Face. *SmolLM3*. huggingface.co/HuggingFaceTB/SmolLM3-3B
# 7. E. Hu and others. *LoRA: Low-Rank Adaptation of Large Language Models*. 2021. arXiv:2106.09685
#
# The makers of the benchmarks are credited in `docs/credits.md`.

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# List the statements that were not run, and what each needs.
#
# ```python
# claims.query("verdict == 'not_run'")[["paper", "statement", "note"]]
# ```
