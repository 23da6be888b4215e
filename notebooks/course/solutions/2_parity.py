# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [raw]
# # ASSIGNMENT CONFIG
# name: 2_parity
# config_file: otter.yml

# %% [markdown]
# # Worksheet 2: the cheapest circuit that finds a secret
#
# In paper 2, arithmetic is free and a program pays for every value that it reads, by how far away
# the value lies. You will write that machine, then a program for it that finds three secret bits,
# and then make your program far cheaper than the paper's. It takes two to three hours, in plain
# Python.
#
# Replace each `...` with your code, and run the check below it. Go one cell at a time, since later
# cells use what you wrote. A check tries a few examples, and then cases that it draws at random.
# Write each answer yourself: one that calls the `memfront` library earns no point.
# That includes `compiled` below, which you are welcome to use when you try an answer out.

# %%
grader = ...  # assign.py puts the code that finds the checks in this cell

# %%
import math
from collections import Counter
from itertools import combinations

import pandas as pd
from IPython.display import display

from memfront import parity, report

# %% [markdown]
# ## The machine
#
# Memory is a row of cells, with addresses from 1. Each holds a signed byte, from −128 to 127. A
# *circuit* is three lists: the addresses where its inputs are put, its instructions, and the
# addresses of its outputs. It has no loops and no branches. An instruction is a tuple.
#
# | instruction | writes to the cell `d` | reads |
# |---|---|---|
# | `("set", d, K)` | the number `K` | nothing |
# | `("copy", d, a)` | what is in `a` | `a` |
# | `("add", d, a, b)`, and so `and`, `or`, `xor` | the sum; the others go bit by bit | `a`, `b` |
# | `("select", d, c, a, b)` | `a` if `c` is not 0, or else `b` | `c`, `a` and `b` |
#
# The benchmark has a few more, which you will not need. `compiled` hands a circuit of yours to the
# benchmark's own scorer, and `DOUBLE` is a circuit that works out $2x + y$.

# %%
DOUBLE = ([1, 5], [("add", 2, 1, 1), ("add", 2, 2, 5)], [2])


def compiled(circuit):
    inputs, instructions, outputs = circuit
    lines = [("", *inputs), *instructions, ("", *outputs)]
    return parity.parse("\n".join(f"{op} {','.join(map(str, rest))}" for op, *rest in lines))


# %%
# IGNORE
# Students do not get this cell. Each check gets a copy of what it uses from here.
import copy
import random

DRAWN = "This case was drawn at random."


def any_byte(rng):
    return rng.choice([0, rng.choice([1, -1, 127, -128]), *rng.sample(range(-128, 128), 3)])


def any_circuit(rng, length):
    """A circuit of `length` instructions that reads only the cells that hold a value."""
    cells = rng.sample(range(1, rng.choice([40, 150, 5000])), 4 + length // 2)
    inputs = cells[: rng.randint(1, 4)]
    code, filled = [], list(inputs)
    sources = {"set": 0, "copy": 1, "add": 2, "and": 2, "or": 2, "xor": 2, "select": 3}
    for op in rng.choices([*sources], k=length):
        rest = rng.choices(filled, k=sources[op]) or [any_byte(rng)]
        code.append((op, d := rng.choice(cells), *rest))
        filled += [d] * (d not in filled)
    return inputs, code, rng.sample(filled, rng.randint(1, len(filled)))


def addresses_in(circuit):
    """Every address in a circuit, in order, each with whether it is read there."""
    inputs, code, outputs = circuit
    found = [(address, False) for address in inputs]
    for op, *rest in code:
        found += [(a, place > 0) for place, a in enumerate(rest[:1] if op == "set" else rest)]
    return found + [(address, True) for address in outputs]


# %% [raw]
# # BEGIN QUESTION
# name: energy

# %% [markdown]
# ## 1. Energy
#
# *About 10 minutes.* Writing is free, and so is placing the inputs. Each read pays by its address,
# and every output is read once at the end:
#
# $$E = \sum_{\text{reads of address } a} \lceil \sqrt{a} \rceil.$$
#
# <details><summary>Hint</summary>
#
# `op, d, *sources = instruction` takes an instruction apart. The `K` of a `set` is no address.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def reads(circuit):
    """A list of the addresses that the circuit reads, with one item for each read."""
    # BEGIN SOLUTION
    _, instructions, outputs = circuit
    return [a for op, _, *sources in instructions if op != "set" for a in sources] + outputs
    # END SOLUTION


def energy(circuit):
    """A whole number."""
    # BEGIN SOLUTION
    return sum(math.ceil(math.sqrt(address)) for address in reads(circuit))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_energy(reads, energy):
    cases = [
        (([1, 9], [], [9]), "An output is read, and an input is placed for free."),
        (([10], [], [10]), "Round each square root up."),
        (([2], [("add", 50, 2, 2)], [2]), "Every read pays, and no write does."),
        (([1], [("set", 4, 100)], [4]), "A set reads nothing."),
        (([1, 2, 5], [("select", 1, 1, 2, 5)], [1]), "A select reads all three."),
    ]
    rng = random.Random()
    cases += [(any_circuit(rng, 1 + number // 4), DRAWN) for number in range(100)]
    for circuit, advice in cases:
        given = copy.deepcopy(circuit)
        found, wanted = reads(given), sorted(a for a, read in addresses_in(circuit) if read)
        why = f"reads({circuit}) gave {found}, not {wanted}. {advice}"
        assert found is not None and sorted(found) == wanted, why
        assert given == circuit, "It changed the circuit that it was given. Make a new list."
        found, wanted = energy(given), sum(math.isqrt(address - 1) + 1 for address in wanted)
        assert found == wanted, f"energy({circuit}) gave {found}, not {wanted}. {advice}"


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: interpreter

# %% [markdown]
# ## 2. The interpreter
#
# *About 15 minutes.* Run a circuit on a list of values, one for each input. Every result wraps
# round as a signed byte does: $127 + 1$ is $-128$.
#
# <details><summary>Hint</summary>
#
# Keep the memory in a dictionary, from address to value. `(x + 128) % 256 - 128` wraps, and
# Python's `&`, `|` and `^` are right for negative numbers too.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def interpret(circuit, values):
    """The list of the outputs' values."""
    # BEGIN SOLUTION
    meaning = {
        "copy": lambda a: a,
        "add": lambda a, b: a + b,
        "and": lambda a, b: a & b,
        "or": lambda a, b: a | b,
        "xor": lambda a, b: a ^ b,
        "select": lambda c, a, b: a if c != 0 else b,
    }
    inputs, instructions, outputs = circuit
    memory = dict(zip(inputs, values, strict=True))
    for op, d, *sources in instructions:
        result = sources[0] if op == "set" else meaning[op](*(memory[a] for a in sources))
        memory[d] = (result + 128) % 256 - 128
    return [memory[address] for address in outputs]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_interpret(interpret):
    for instructions, values, wanted, advice in [
        ([("copy", 3, 7)], [5, 6], 6, "The second value is put at the second input's address."),
        ([("set", 3, 2)], [5, 6], 2, "The K of a set is a number, not an address."),
        ([("add", 3, 2, 7), ("add", 3, 3, 3)], [5, 6], 22, "Run the instructions in order."),
        ([("add", 3, 2, 7)], [100, 100], -56, "A result wraps round as a signed byte."),
        ([("add", 3, 2, 7)], [-100, -100], 56, "A result wraps round as a signed byte."),
        ([("and", 3, 2, 7)], [12, 10], 8, "It goes bit by bit: use &."),
        ([("or", 3, 2, 7)], [12, 10], 14, "It goes bit by bit: use |."),
        ([("xor", 3, 2, 7)], [12, -1], -13, "It goes bit by bit: use ^."),
        ([("select", 3, 2, 2, 7)], [0, 6], 6, "A condition of 0 selects the last source."),
        ([("select", 3, 2, 2, 7)], [-5, 6], -5, "Any condition but 0 selects the first."),
    ]:
        circuit = ([2, 7], instructions, [3])
        found = interpret(circuit, values)
        why = f"interpret({circuit}, {values}) gave {found}, not {[wanted]}. {advice}"
        assert found == [wanted], why
    rng = random.Random()
    for number in range(200):
        circuit = any_circuit(rng, 1 + number // 8)
        values = [any_byte(rng) for _ in circuit[0]]
        wanted = parity.run(compiled(circuit), [values])[0].tolist()
        found = interpret(copy.deepcopy(circuit), list(values))
        why = f"interpret({circuit}, {values}) gave {found}, not {wanted}. {DRAWN}"
        assert found == wanted, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %%
if grader.passed("energy", "interpreter"):
    print("Yours:          ", interpret(DOUBLE, [20, 2]), energy(DOUBLE))
    print("The benchmark's:", parity.run(compiled(DOUBLE), [[20, 2]])[0], compiled(DOUBLE).energy)

# %% [markdown]
# ## The problem
#
# The secret is 3 columns out of 12. A row's *label* is the XOR of its bits in those columns. You
# get 8 rows with their labels, and must label 32 more. Exactly one set of three columns fits the 8
# rows. The public *suite* has every secret eight times, and this is one instance of it.

# %%
suite = parity.suite("tier1")


def parts(flat):
    """Cut 488 inputs into the 8 training rows, their labels, and the 32 test rows."""
    flat = list(flat)
    rows = [flat[start : start + 12] for start in range(0, 96, 12)]
    return rows, flat[96:104], [flat[start : start + 12] for start in range(104, 488, 12)]


rows, labels, _ = parts(suite.inputs[100].tolist())
print("The secret is", suite.secrets[100])
pd.DataFrame(rows).assign(label=labels)

# %% [raw]
# # BEGIN QUESTION
# name: elimination

# %% [markdown]
# ## 3. Elimination
#
# *About 25 minutes.* First solve it off the machine. Write the secret as a *mask* $s$, with a 1 for
# each secret column. Then the rows are equations $Xs = y$, in which addition is XOR. Adding one
# equation to another keeps the solutions.
#
# So go through the columns from the left. Pick a row with a 1 in the column, which you have not
# picked before: the *pivot*. Add it to every other row with a 1 there. A column with no pivot is
# *free*: set its bit to 0. Each other bit is then the label of its column's pivot.
#
# <details><summary>Hint</summary>
#
# Join each label to its row, so that they are added together. Remember each column's pivot in a
# dictionary, and read the labels only when all columns are done.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def eliminate(rows, labels):
    """A list of bits, one for each column, that fits every row. There always is one."""
    # BEGIN SOLUTION
    matrix = [[*row, label] for row, label in zip(rows, labels, strict=True)]
    columns, pivots = range(len(rows[0])), {}
    for column in columns:
        ones = [i for i, row in enumerate(matrix) if row[column]]
        unused = [i for i in ones if i not in pivots.values()]
        if unused:
            pivots[column] = pivot = unused[0]
            for i in ones:
                if i != pivot:
                    matrix[i] = [a ^ b for a, b in zip(matrix[i], matrix[pivot], strict=True)]
    return [matrix[pivots[column]][-1] if column in pivots else 0 for column in columns]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_eliminate(eliminate):
    for rows, labels, wanted, advice in [
        ([[0, 1], [1, 0]], [1, 0], [0, 1], "The pivot of a column may be any unused row."),
        ([[1, 0], [1, 1]], [1, 0], [1, 1], "When you add a row, add its label too."),
        ([[1, 1, 0], [0, 0, 1]], [1, 1], [1, 0, 1], "A row is a pivot once. Column 1 is free."),
        ([[1, 1], [0, 1]], [0, 1], [1, 1], "Clear the column in earlier pivots too."),
    ]:
        given = [list(row) for row in rows]
        found = eliminate(given, list(labels))
        why = f"eliminate({rows}, {labels}) gave {found}, not {wanted}. {advice}"
        assert found is not None and list(found) == wanted, why
        assert given == rows, "It changed the rows that it was given. Work on a copy."
    rng = random.Random()
    for width in sorted(rng.choices(range(2, 13), k=200)):
        rows = [rng.choices([0, 1], k=width) for _ in range(rng.randint(1, 10))]
        secret = rng.sample(range(width), rng.randint(0, width))
        labels = [sum(row[column] for column in secret) % 2 for row in rows]
        found = eliminate([list(row) for row in rows], list(labels))
        shown = f"eliminate({rows}, {labels})\ngave {found}"
        bits = found is not None and len(found) == width and all(s in (0, 1) for s in found)
        assert bits, f"{shown}, not a list of {width} bits."
        fitted = [sum(x * s for x, s in zip(row, found, strict=True)) % 2 for row in rows]
        assert fitted == labels, f"{shown}, whose labels are {fitted}."
        sums = {0}  # a column is free if it is a sum of earlier columns
        for column, bit in enumerate(found):
            number = sum(row[column] << place for place, row in enumerate(rows))
            assert not (bit and number in sums), f"{shown}, but column {column} is free."
            sums |= {number ^ earlier for earlier in sums}


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# Eight equations in twelve unknowns have at least 16 solutions, and elimination gives one of them.
# How often is that the secret?

# %%
if grader.passed("elimination"):
    solved = [eliminate(*parts(inputs)[:2]) for inputs in suite.inputs.tolist()]
    masks = [[int(column in secret) for column in range(12)] for secret in suite.secrets.tolist()]
    lucky = sum(list(found) == mask for found, mask in zip(solved, masks, strict=True))
    print(f"Elimination alone finds the secret in {lucky} of {len(suite)} instances.")

# %% [raw]
# # BEGIN QUESTION
# name: circuit

# %% [markdown]
# ## 4. A circuit of your own
#
# *About 35 minutes.* At this size the paper finds it cheaper to try all 220 *candidates*, the sets
# of three columns. Write a function that returns such a circuit. Python may loop; the circuit
# cannot, so each pass of your loop appends instructions.
#
# 1. A candidate $T$ *fits* if the XOR of its columns equals the label in all 8 rows.
# 2. Keep a mask of 12 cells, and set the three of any candidate that fits.
# 3. Label each test row by the mask: $\hat y = \bigoplus_c \text{mask}_c \wedge x_c$.
#
# Try only the first `q` of `combinations(range(12), 3)`. If none fits, the mask stays 0. The check
# runs your circuit on the public suite, and then on a new suite that it draws at random.
#
# <details><summary>Hint</summary>
#
# Put the inputs at addresses 1 to 488. Then `parts(inputs)` gives the *addresses* of the rows and
# labels. XOR a row's three bits with its label, and you have 1 if the row is wrong. OR those
# together, and `select` on the result. A cell must be `set` before it is read. To find a fault,
# make the mask your outputs, and `interpret` the instance above.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def decoder(q=220):
    """A circuit (inputs, instructions, outputs), with 488 inputs and 32 outputs."""
    # BEGIN SOLUTION
    inputs = list(range(1, 489))
    rows, labels, tests = parts(inputs)
    bit, wrong, one = 489, 490, 491
    mask, outputs = list(range(492, 504)), list(range(504, 536))
    code = [("set", one, 1)] + [("set", cell, 0) for cell in mask]
    for a, b, c in list(combinations(range(12), 3))[:q]:
        code.append(("set", wrong, 0))
        for row, label in zip(rows, labels, strict=True):
            code += [("xor", bit, row[a], row[b]), ("xor", bit, bit, row[c])]
            code += [("xor", bit, bit, label), ("or", wrong, wrong, bit)]
        code += [("select", mask[i], wrong, mask[i], one) for i in (a, b, c)]
    for row, output in zip(tests, outputs, strict=True):
        code.append(("set", output, 0))
        for x, chosen in zip(row, mask, strict=True):
            code += [("and", bit, x, chosen), ("xor", output, output, bit)]
    return inputs, code, outputs
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_decoder(decoder):
    rng = random.Random()
    key = f"{rng.getrandbits(48):x}"
    suites = {"suite": parity.suite("tier1")}
    suites[new := f"parity.suite('tier1', '{key}')"] = parity.suite("tier1", key)
    some = [rng.randint(1, 70), rng.randint(71, 109), rng.randint(111, 219)]
    for name, q in [("suite", 220), (new, 220), ("suite", 110), *((new, q) for q in some)]:
        circuit, suite = decoder(q), suites[name]
        assert circuit is not None, "It gave None, not (inputs, instructions, outputs)."
        ends = len(circuit[0]), len(circuit[2])
        assert ends == (488, 32), f"It has {ends[0]} inputs and {ends[1]} outputs, not 488 and 32."
        wanted = suite.targets.copy()
        wanted[8 * q :] = 0  # a suite has its secrets in the order of the candidates
        answers = parity.run(compiled(circuit), suite.inputs)
        wrong = (answers != wanted).any(1)
        first = wrong.argmax()
        why = f"With q = {q} it should know the first {q} secrets, and answer 0 for any other.\n"
        why += f"It fails {wrong.sum()} of {len(suite)} instances. The first is "
        why += f"{name}.inputs[{first}], whose secret is {suite.secrets[first]}.\n"
        why += f"Wanted {wanted[first]}\nGot    {answers[first]}"
        assert not wrong.any(), why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: placing

# %% [markdown]
# ## 5. The same circuit, cheaper
#
# *About 15 minutes.* A circuit may keep any value anywhere, its inputs too. Give the cells of a
# circuit new addresses, one for one, so that its energy is as low as it can be. Change nothing
# else.
#
# <details><summary>Hint</summary>
#
# The cell that is read most belongs at address 1: see `Counter.most_common`. A cell that is never
# read still needs an address of its own.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def place(circuit):
    """The circuit with new addresses."""
    # BEGIN SOLUTION
    inputs, instructions, outputs = circuit
    counts = Counter(reads(circuit))
    cells = {*inputs, *(d for _, d, *_ in instructions)}
    ranked = sorted(cells, key=lambda cell: -counts[cell])
    new = {cell: address for address, cell in enumerate(ranked, 1)}
    code = [
        (op, new[d], *(sources if op == "set" else [new[a] for a in sources]))
        for op, d, *sources in instructions
    ]
    return [new[a] for a in inputs], code, [new[a] for a in outputs]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_place(place):
    code = [("set", 90, 10), ("add", 90, 90, 10), ("add", 90, 90, 90), ("add", 40, 90, 30)]
    circuit = ([10, 20, 30], [*code, ("copy", 70, 90)], [40])
    placed = place(copy.deepcopy(circuit))
    assert placed is not None, "It gave None, not (inputs, instructions, outputs)."
    shown = f"place({circuit})\ngave {placed}.\n"
    assert placed[1][0][2] == 10, shown + "The K of a set is no address, so it must stay."
    cells = {*placed[0], *(instruction[1] for instruction in placed[1])}
    assert len(cells) == 6, shown + "Each of the six cells needs an address of its own."
    found = parity.run(compiled(placed), [[1, 2, 3]])[0, 0]
    assert found == 25, shown + f"On the inputs 1, 2, 3 it gives {found}, and the original 25."
    spent = compiled(placed).energy
    assert spent == 11, shown + f"It costs {spent}, and could cost 11. Put the most read first."

    def without_addresses(circuit):
        code = [(op, rest[1:] if op == "set" else len(rest)) for op, *rest in circuit[1]]
        return len(circuit[0]), code, len(circuit[2])

    rng = random.Random()
    for number in range(100):
        circuit = any_circuit(rng, 1 + number // 2)
        placed = place(copy.deepcopy(circuit))
        shown = f"place({circuit})\ngave {placed}.\n"
        why = "Change the addresses, and nothing else."
        assert placed and without_addresses(placed) == without_addresses(circuit), shown + why
        old, new = ([address for address, _ in addresses_in(each)] for each in (circuit, placed))
        why = "Each cell needs one address of its own, from 1 up, which it has everywhere."
        renamed = set(zip(old, new, strict=True))
        assert len(renamed) == len(set(old)) == len(set(new)) and min(new) >= 1, shown + why
        counts = Counter(address for address, read in addresses_in(circuit) if read).values()
        least = sum(n * (math.isqrt(i) + 1) for i, n in enumerate(sorted(counts, reverse=True)))
        spent = compiled(placed).energy
        assert spent == least, shown + f"It costs {spent}, and could cost {least}."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: cheaper

# %% [markdown]
# ## 6. A cheaper circuit
#
# *About 30 minutes.* Now change the instructions too. Write a circuit that is always right, for an
# energy of at most 40,000. It too is checked on a new suite.
#
# <details><summary>Hint</summary>
#
# A cell holds eight bits, and there are eight training rows. Pack each column into one cell, and
# the labels into another: adding a cell to itself makes room for the next bit. One `xor` then does
# the work of eight. Finish with `place`.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def cheaper():
    """A circuit (inputs, instructions, outputs), with 488 inputs and 32 outputs."""
    # BEGIN SOLUTION
    inputs = list(range(1, 489))
    rows, labels, tests = parts(inputs)
    bit, pair, one, total = 489, 490, 491, 492
    packed, mask, outputs = list(range(493, 506)), list(range(506, 518)), list(range(518, 550))
    code = [("set", one, 1)] + [("set", cell, 0) for cell in mask]
    for cell, (top, *rest) in zip(packed, [*zip(*rows, strict=True), labels], strict=True):
        code.append(("copy", bit, top))
        for x in rest:
            code += [("add", bit, bit, bit), ("or", bit, bit, x)]
        code.append(("copy", cell, bit))
    for a, b in combinations(range(11), 2):
        code += [("xor", pair, packed[a], packed[b]), ("xor", pair, pair, packed[12])]
        for c in range(b + 1, 12):
            code.append(("xor", bit, pair, packed[c]))
            code += [("select", mask[i], bit, mask[i], one) for i in (a, b, c)]
    for row, output in zip(tests, outputs, strict=True):
        code.append(("set", total, 0))
        for x, chosen in zip(row, mask, strict=True):
            code += [("and", bit, x, chosen), ("xor", total, total, bit)]
        code.append(("copy", output, total))
    return place((inputs, code, outputs))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_cheaper(cheaper):
    circuit = cheaper()
    assert circuit is not None, "It gave None, not (inputs, instructions, outputs)."
    score = parity.score(compiled(circuit), "tier1")
    why = f"It gets {score.total - score.correct:,} of {score.total:,} labels wrong."
    assert score.accuracy == 1, why
    by = parity.energy_profile(compiled(circuit), "opcode").set_index("opcode").energy.to_dict()
    why = f"It is right, but costs {score.energy:,}. Is it placed? The energy goes to {by}."
    assert score.energy <= 40_000, why
    key = f"{random.Random().getrandbits(48):x}"
    score = parity.score(compiled(circuit), "tier1", key)
    why = f"It gets {score.total - score.correct:,} labels of parity.suite('tier1', '{key}') wrong."
    assert score.accuracy == 1, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Yours beside the paper's
#
# The paper says that trying $q$ candidates gets a share $\frac12 + \frac{q}{440}$ of the labels
# right. Your circuit should get exactly as many as the paper's does. The energies will not match,
# since they depend on how a circuit is written and placed.

# %%
paper = report.published("parity_points").query("task == 'tier1' and family == 'mask'")
table = [("the paper's", p.setting, p.correct, p.total, p.energy) for p in paper.itertuples()]
if grader.passed("energy", "circuit", "placing", "cheaper"):
    for name, q, circuit in [
        ("your decoder", 110, decoder(110)),
        ("your decoder", 220, decoder(220)),
        ("your decoder, placed", 220, place(decoder(220))),
        ("your cheaper circuit", 220, cheaper()),
    ]:
        score = parity.score(compiled(circuit), "tier1")
        table.append((name, f"q={q}", score.correct, score.total, energy(circuit)))
    display(pd.DataFrame(table, columns=["circuit", "candidates", "labels right", "of", "energy"]))

# %% [raw]
# # BEGIN QUESTION
# name: essay
# manual: true

# %% [markdown]
# ## 7. A question with no single answer
#
# The paper compares algorithms by the energy of one circuit for each. You changed the energy of one
# algorithm many times over, and its idea not at all. What would a fair comparison of trying
# candidates and elimination need? And which would you build for 5 secret columns out of 32, with 18
# rows?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Points that a good answer may make:
#
# - A circuit's energy is only an upper bound for its algorithm. Both sides need the same care: the
#   same placer, the same packing, and equal accuracy.
# - Reading the inputs once sets a floor that no algorithm avoids.
# - At the larger size there are 201,376 candidates, but only about $2^{14}$ solutions of the
#   equations. Elimination has a fixed cost, much of it in `select`, since a circuit cannot branch.
#   Notebooks 23, 26 and 27 follow this up.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# To hand in, restart the kernel, run all cells, and save this file.
