"""Run the passes, keep whatever lowers the energy, and check the result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np

from memfront.core.errors import InputError, RunError
from memfront.parity.benchmark.scoring import check_shape
from memfront.parity.benchmark.suites import suite
from memfront.parity.benchmark.tasks import Task, get_task
from memfront.parity.machine.circuit import Circuit, ZeroDivisor
from memfront.parity.machine.engine import run
from memfront.parity.machine.isa import Cost, costs, read_cost
from memfront.parity.machine.parser import CAP
from memfront.parity.optimizer import schedule
from memfront.parity.optimizer.constants import rematerialized
from memfront.parity.optimizer.copies import with_copies
from memfront.parity.optimizer.graph import Graph, lift
from memfront.parity.optimizer.placement import Placement, placed, rebalanced
from memfront.parity.optimizer.simplify import simplified

HORIZONS = (64, 2**30)
MAX_STEPS, WORK = 30, 10**6  # by default, steps times instructions stays below WORK
MAX_MOVES, PAIRS_PER_STEP = 200_000, 4
CHECKED_INSTANCES = 512
_energy = attrgetter("energy")


def optimize(
    circuit: Circuit,
    task: Task | str | None = None,
    steps: int | None = None,
    seed: int = 0,
    cap: int | None = None,
    cost: Cost | None = None,
) -> Circuit:
    """A circuit with the same outputs and no more energy, within the task's cap on lines.

    With a `task`, inputs are taken to be bits; without one they may be any bytes. `steps` of
    local search from `seed` follow the fixed passes, by default fewer for a longer circuit. `cap`
    replaces the limit on lines. With a `cost`, as for `energy_profile`, the search still follows
    the paper's cost, but its results get their addresses by yours, and the cheapest by yours wins.
    """
    task = None if task is None else get_task(task)
    if task:
        check_shape(circuit, task)
    steps = _steps(circuit, steps, seed)
    if not circuit.energy:
        return circuit
    room = max((cap or (task.cap if task else CAP)) - 2, circuit.instructions)
    graph, cells = lift(circuit)
    generator = np.random.default_rng(seed)
    trials = _trials(circuit, task, generator)
    rank = np.argsort(np.argsort(-circuit.reads, kind="stable"))
    renumbered = placed(graph, read_cost(rank + 1)[cells])  # never dearer than the original
    best = _cheapest(list(_rewrites(graph, task is not None)), room, steps, generator)
    if best is None or renumbered.energy < 1.1 * best.energy:  # a layout tuned by hand may win
        renumbered = rebalanced(renumbered, PAIRS_PER_STEP * steps, generator)
    result = min(renumbered, best or renumbered, key=_energy).circuit()
    if cost is not None:
        layouts = [renumbered.circuit(), result, circuit]
        choices = [*(_by_use(layout, cost) for layout in layouts), *layouts]
        result = min(choices, key=lambda choice: choice.energy_at(cost))
    if not all(np.array_equal(run(result, inputs), outputs) for inputs, outputs in trials):
        raise RunError("the optimised circuit gives other outputs, which is a bug in memfront")
    return result


def _by_use(circuit: Circuit, cost: Cost) -> Circuit:
    """The same cells, with the cheapest of the first addresses for those that are read most."""
    first = np.arange(1, len(circuit.addresses) + 1, dtype=circuit.addresses.dtype)
    addresses = np.empty_like(first)
    busiest = np.argsort(-circuit.reads, kind="stable")
    addresses[busiest] = first[np.argsort(costs(first, cost), kind="stable")]
    return replace(circuit, addresses=addresses)


def arrange(circuit: Circuit, cap: int, steps: int | None = None, seed: int = 0) -> Circuit:
    """Lay out a circuit on bits whose order of instructions is already good."""
    graph = simplified(lift(circuit)[0], True, HORIZONS[0])
    best = _cheapest([graph], cap - 2, _steps(circuit, steps, seed), np.random.default_rng(seed))
    if best is None:
        raise InputError(f"the circuit has more lines than the cap of {cap:,}")
    return best.circuit()


def _steps(circuit: Circuit, steps: int | None, seed: int) -> int:
    if (steps or 0) < 0 or seed < 0:
        raise InputError("the number of steps and the seed cannot be negative")
    return min(MAX_STEPS, WORK // max(circuit.instructions, 1)) if steps is None else steps


def _rewrites(graph: Graph, bits: bool) -> Iterator[Graph]:
    for rewrite in (graph.pruned(), *(simplified(graph, bits, h) for h in HORIZONS)):
        yield from (rewrite, schedule.on_demand(rewrite))


def _cheapest(
    graphs: list[Graph], room: int, steps: int, generator: np.random.Generator
) -> Placement | None:
    """Place the likeliest graphs; then search over order, copies and rings from the best."""
    graphs = sorted(graphs, key=schedule.pressure)
    limit = 1.3 * schedule.pressure(graphs[0])
    likely = [graph for graph in graphs if schedule.pressure(graph) <= limit][: 2 + steps // 4]
    starts = [start for graph in likely if (start := _place(graph, room))]
    if not starts:
        return None
    best = min(starts, key=_energy)
    plain = best.graph  # as the best, but without its copies
    for step in range(1 + steps):
        base, moves = plain, min(4 * plain.instructions, MAX_MOVES)
        if step % 3 == 2:
            graph = schedule.shifted(best.graph, moves // 8, generator)
        else:
            if step % 6 == 1:
                base = rematerialized(schedule.shifted(plain, moves, generator), room)
            graph = with_copies(base, best, 2 ** generator.uniform(-1, 0.5) if step else 0.8)
        if (trial := _place(graph, room)) and trial.energy < best.energy:
            best, plain = trial, base
    return rebalanced(best, PAIRS_PER_STEP * steps, generator)


def _place(graph: Graph, room: int) -> Placement | None:
    graph = rematerialized(graph, room)
    return placed(graph) if graph.instructions <= room else None


def _trials(
    circuit: Circuit, task: Task | None, generator: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Inputs and the circuit's outputs: random ones, and a suite's if there is a task."""
    shape = CHECKED_INSTANCES, len(circuit.inputs)
    ranges = [(0, 2)] if task else [(0, 2), (-3, 4), (-128, 128), (1, 128)]
    batches = [generator.integers(low, high, shape, np.int8) for low, high in ranges]
    if task:
        batches.append(suite(task, "optimizer-check").inputs)
    trials = []
    for batch in batches:
        try:
            trials.append((batch, run(circuit, batch)))
        except ZeroDivisor:  # some instances may still be fine
            for instance in batch[:32, None]:
                with suppress(ZeroDivisor):
                    trials.append((instance, run(circuit, instance)))
    if not trials:
        run(circuit, batches[-1])  # every instance divides by zero, so say where
    return trials
