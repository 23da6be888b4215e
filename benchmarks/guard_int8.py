"""The int8 engine against packed float32: speed, memory and faithfulness.

python benchmarks/guard_int8.py speed [--gguf Q4_0_FILE]   # needs llama-batched-bench for that
python benchmarks/guard_int8.py faithfulness --data-dir DIR
"""

import argparse
import json
import multiprocessing
import random
import resource
import subprocess
import time

import torch

from memfront import guard
from memfront.core import datasets, models, stats
from memfront.guard.backends import decoding, int8
from memfront.guard.backends.sampling import Request, Sampling

ROWS, STEPS = 48, 8
PROMPT, READ_ROWS = 450, 1  # as in a study, where one such prompt fills a step


def measure(name: str, dtype: str) -> dict[str, float]:
    """Tokens a second of wall time, for reading prompts and for writing ROWS replies."""
    start = time.perf_counter()
    model, _ = models.load(models.ModelSpec(name, device="cpu", dtype=dtype), int8.quantised)
    found, source = {"start, s": time.perf_counter() - start}, random.Random(0)

    def rows(count: int, length: int) -> list[decoding.Row]:
        made = []
        for _ in range(count):
            tokens = [source.randrange(1000, 9000) for _ in range(length)]
            made.append(decoding.Row(Request(()), Sampling(0), tokens, length, source, ""))
            made[-1].cache = decoding._new_cache(model, PROMPT + STEPS).zero_()
        return made

    for _ in range(int8.PACK_AFTER if dtype == "int8" else 1):  # until it is warm
        decoding._step(model, rows(1, 1))
    prompts, start = rows(READ_ROWS, PROMPT), time.perf_counter()
    decoding._step(model, prompts)
    found["reading"] = READ_ROWS * PROMPT / (time.perf_counter() - start)
    live, start = rows(ROWS, PROMPT), time.perf_counter()
    for _ in range(STEPS):
        for row in live:
            row.read = len(row.tokens) - 1
        for row, token in zip(live, decoding._pick(decoding._step(model, live), live), strict=True):
            row.tokens.append(token)
    found["writing"] = ROWS * STEPS / (time.perf_counter() - start)
    return found | {"peak, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}


def llama_cpp(gguf: str) -> dict[str, float]:
    """Its rows share one prompt, which shortens only the wait."""
    found = {}
    for name, key, (rows, steps, *shared) in (
        ("reading", "speed_pp", (READ_ROWS, 1)),
        ("writing", "speed_tg", (ROWS, STEPS, "-pps", "-kvu")),
    ):
        sizes = f"-c 8192 -npp {PROMPT} -ntg {steps} -npl {rows} -t {torch.get_num_threads()}"
        command = ["llama-batched-bench", "-m", gguf, *sizes.split(), *shared]
        done = subprocess.run(
            [*command, "--output-format", "jsonl"], capture_output=True, text=True
        )
        line = next(line for line in (done.stdout + done.stderr).splitlines() if key in line)
        found[name] = json.loads(line)[key]
    return found


def speed(name: str, gguf: str | None) -> None:
    engines = {}
    for dtype in ("int8", "float32"):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            engines[dtype] = fresh.apply(measure, (name, dtype))
    engines |= {"llama.cpp": llama_cpp(gguf)} if gguf else {}
    for engine, found in engines.items():
        ratios = [engines["int8"][work] / found[work] for work in ("reading", "writing")]
        figures = ", ".join(f"{what} {value:.1f}" for what, value in found.items())
        print(f"{engine}: {figures}; int8 is {ratios[0]:.2f} and {ratios[1]:.2f} times as fast")


def faithfulness(name: str, data_dir: str, problems: int) -> None:
    rows = datasets.load("gsm8k", "test", data_dir)[:4]
    trivia = guard.load_task("trivia_qa", problems, data_dir)
    study, logs, right = guard.Study(trivia, "M0", 1, Sampling(0, 24)), [], []
    for dtype in ("float32", "int8"):
        model, tokenizer = models.load(
            models.ModelSpec(name, device="cpu", dtype=dtype), int8.quantised
        )
        texts = [tokenizer.encode(f"{r.text('question')}\n{r.text('answer')}") for r in rows]
        logs.append(torch.cat([model(torch.tensor([t])).logits[0].log_softmax(-1) for t in texts]))
        samples = study.run(guard.LocalModel(name, "cpu", dtype, stream=True))
        right.append(guard.score(samples, rule="contains").correct.astype(int))
    divergence = (logs[0].exp() * (logs[0] - logs[1])).sum(-1)
    print(f"KL {divergence.mean():.4f} nats a token, over {len(divergence)} tokens")
    change = stats.text(stats.difference(right[1] - right[0]), "+.1%")
    print(f"{right[0].sum()} and {right[1].sum()} of {problems} right; int8 less float32 {change}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "faithfulness"])
    parser.add_argument("--model")
    parser.add_argument("--gguf")
    parser.add_argument("--data-dir")
    parser.add_argument("--problems", type=int, default=100)
    asked = parser.parse_args()
    if asked.what == "speed":
        speed(asked.model or models.SMOL_3B, asked.gguf)
    else:
        faithfulness(asked.model or models.SMOL_360M, asked.data_dir, asked.problems)
