"""Mocks that answer as Ollama 0.24 and llama.cpp b9222 did, and as others are reported to."""

import json
import shlex
import socket
import threading
from contextlib import suppress

import pytest

from memfront import guard
from memfront.core.errors import RunError
from memfront.guard.backends.sampling import EXAMPLES, Request, Sampling, chat


def size(messages):
    """A token a word and five a turn, but each Greek letter is a token of its own."""
    return sum(5 + len(m["content"].split()) + m["content"].count("ξ") for m in messages)


OPENING = size([{"content": text} for _, text in chat("")])


def ollama(mock, window=512, written=4, tells=True, halves=False):
    """It drops the oldest turns, then cuts the prompt, and lets the reply run past the window."""
    if tells:
        mock.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": window}]}

    cut = window // 2 + 2 if halves else window

    def respond(asked):
        turns = list(asked["messages"])
        while size(turns) > window and len(turns) > 2:
            del turns[1]
        usage = {"prompt_tokens": size(turns) if size(turns) <= window else cut}
        usage["completion_tokens"] = min(written, asked["max_tokens"])
        choice = {"message": {"content": "Answer: 1"}, "finish_reason": "stop"}
        return 200, {"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage}

    mock.respond = respond


def ask(mock, *prompts, samples=1, sampling=None, **options):
    requests = [Request(chat(prompt), n) for prompt in prompts or ["Hi?"] for n in range(samples)]
    server = guard.Server("m", mock.url, **options)
    return [reply for _, reply in server.generate(requests, sampling or Sampling())], server.notes


@pytest.mark.parametrize("halves", [True, False])
@pytest.mark.parametrize("tells", [True, False])
@pytest.mark.parametrize(
    ("tokens", "written", "fault"),
    [(258, 4, None), (504, 4, None), (404, 100, None), (404, 130, "window of 512")]
    + [(tokens, 1, "truncated") for tokens in (513, 530, 565, 900)],
)
def test_ollamas_window(mock, tells, halves, tokens, written, fault):
    ollama(mock, written=written, tells=tells, halves=halves)
    prompts = ["a" * 2000, "ξ" * (tokens - OPENING - 1)]  # the second is longer only in tokens
    if fault:
        with pytest.raises(RunError, match=fault):
            ask(mock, *prompts)
    else:
        assert sorted(r.prompt_tokens for r in ask(mock, *prompts)[0]) == [OPENING + 1, tokens]


@pytest.mark.parametrize("build", ["first", "first, with timings", "sum"])
def test_tokens_are_right_however_a_server_counts_n_choices(mock, build):
    def respond(asked):
        count = asked.get("n", 1)
        usage = {"prompt_tokens": 70, "completion_tokens": 30 * (count if build == "sum" else 1)}
        choices = [{"message": {"content": "word " * (5 if "timings" in build else 24)}}] * count
        return 200, {"choices": choices, "usage": usage} | ({"timings": {}} if "," in build else {})

    mock.respond = respond
    assert [reply.tokens for reply in ask(mock, samples=4)[0]] == [30] * 4
    off = {"top_k": 0, "top_p": 1, "min_p": 0, "repetition_penalty": 1, "presence_penalty": 0}
    assert off.items() <= mock.calls[0].items()


@pytest.mark.parametrize(
    ("message", "thinking", "note", "answer"),
    [
        ({"content": "<think>Hm"}, False, "thinks although thinking is off", None),
        ({"content": "Answer: 1", "reasoning": "Hm"}, False, "thinks although", "1"),
        ({"content": "Answer: 1"}, True, "no thinking although it is on", "1"),
        ({"content": None, "reasoning_content": "Answer: 1"}, False, "'reasoning_content'", "1"),
        ({"content": "", "reasoning_content": "Answer: 1"}, True, "'reasoning_content'", None),
        ({"content": "<think>\n\n</think>Answer: 1"}, False, None, "1"),
    ],
)
def test_thinking_that_is_not_as_asked_is_reported(mock, message, thinking, note, answer):
    body = {
        "choices": [{"message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 9},
    }
    mock.respond = lambda _: (200, body)
    (reply,), notes = ask(mock, sampling=Sampling(thinking=thinking))
    assert guard.extract_answer(reply.text) == answer
    assert [note in said for said in notes] == ([True] if note else [])


def test_an_error_in_place_of_a_reply_is_tried_again(mock):
    failed = {"choices": [{"message": {"content": None}, "finish_reason": "error"}]}
    mock.respond = lambda asked: (200, failed) if len(mock.calls) < 3 else mock.complete(asked)
    assert ask(mock)[0][0].text.startswith("Answer") and len(mock.calls) == 3


@pytest.mark.parametrize("field", ["max_tokens", "seed", "temperature", "top_k", "system"])
def test_a_refusal_is_adapted_to_and_recorded(mock, cli, tmp_path, no_figures, field):
    def respond(asked):
        if field in asked or field == asked["messages"][0]["role"]:
            return 400, {"error": f"Unsupported: '{field}'"}
        return mock.complete(asked)

    mock.respond, mock.say = respond, lambda *_: "Answer: 1"
    flags = ["--model", "m", "--base-url", mock.url, "--limit", 2, "--strategies", "M0"]
    assert cli("guard", "run", "recall", *flags, "--out", tmp_path, "--max-tokens", 9).code == 0
    manifest, last = json.loads((tmp_path / "manifest.json").read_text()), mock.calls[-1]
    (note,) = manifest["adaptations"]["m"]
    assert field in note and last.get("max_tokens", last.get("max_completion_tokens")) == 9
    assert last["messages"][0]["content"].startswith("You solve")
    assert last["messages"][-2]["content"] == EXAMPLES[-1][1]
    (tmp_path / "samples.jsonl").unlink()
    assert (
        cli(*shlex.split(manifest["command"])[1:]).code == 0 and mock.calls[-1] in mock.calls[:-2]
    )


@pytest.mark.parametrize("status", [400, 500])
def test_one_refused_prompt_is_named_and_the_rest_finish(mock, cli, tmp_path, no_figures, status):
    rows = [f"q{n},Why {n}?,1" for n in range(20)] + ["odd,Why is this one forbidden?,1"]
    (source := tmp_path / "q.csv").write_text("\n".join(["id,question,expected", *rows]))
    mock.respond = lambda a: (status, "blocked") if "forbidden" in str(a) else mock.complete(a)
    flags = ["--model", "m", "--base-url", mock.url, "--strategies", "M0", "--out", tmp_path / "o"]
    for _ in range(2):
        done = cli("guard", "run", source, *flags)
        assert done.code == 1 and "problem odd under M0" in done.err and "blocked" in done.err
        assert (guard.rescore(tmp_path / "o").status == "missing").sum() == 1
        assert (tmp_path / "o/report.html").exists()
    assert json.loads((tmp_path / "o/manifest.json").read_text())["adaptations"] == {"m": []}


def test_the_time_limit_covers_a_reply_that_trickles():
    done = threading.Event()

    def trickle(listener):
        with suppress(OSError), listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n")
            for _ in range(2000):
                client.send(b" " * (not done.wait(0.02)))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = guard.Server("m", url, timeout=0.5, retries=0)
        with pytest.raises(RunError, match=r"no reply in 0\.5 s"):
            list(server.generate([Request(chat("Hi?"))], Sampling()))
        done.set()


def test_the_temperature_is_the_last_thing_to_go(mock):
    def respond(asked):
        if "temperature" in asked and "top_p" in asked:
            return 400, "`temperature` and `top_p` cannot both be specified for this model"
        return mock.complete(asked)

    mock.respond = respond
    _, notes = ask(mock, sampling=Sampling(0))
    assert mock.calls[-1]["temperature"] == 0 and ["top_p" in note for note in notes] == [True]


def test_nothing_is_dropped_that_the_server_does_not_name(mock):
    mock.respond = lambda asked: (400, "No.") if "temperature" in asked else mock.complete(asked)
    with pytest.raises(RunError, match="No."):
        ask(mock)
    assert len(mock.calls) == 1


def test_reasoning_that_is_not_shown_is_counted(mock):
    choice = {"message": {"content": ""}, "finish_reason": "length"}
    usage = {"prompt_tokens": 70, "completion_tokens": 99}
    mock.respond = lambda _: (200, {"choices": [choice], "usage": usage})
    assert ask(mock) == ([("", 70, 99, True)], ["the model thinks although thinking is off"])


def test_a_longest_prompt_that_times_out_does_not_stop_the_rest(mock, cli, tmp_path, no_figures):
    done = threading.Event()
    mock.say = lambda asked, _: ("slowest" in str(asked) and done.wait(20)) or "Answer: 1"
    (source := tmp_path / "q.csv").write_text("id,question,expected\na,Why?,1\nb,The slowest?,1")
    flags = ["--model", "m", "--base-url", mock.url, "--strategies", "M0", "--retries", 0]
    failed = cli("guard", "run", source, *flags, "--timeout", 1, "--out", tmp_path / "o")
    done.set()
    assert failed.code == 1 and "problem b under M0" in failed.err
    assert list(guard.rescore(tmp_path / "o").status) == ["correct", "missing"]
