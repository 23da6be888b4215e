import socket
import threading
import time

import pytest

from memfront import guard
from memfront.core.errors import InputError, RunError
from memfront.core.profiles import Profile
from memfront.guard.backends.sampling import Request, Sampling, chat
from memfront.guard.studies import defaults


def ask(mock, prompt="Hello?", samples=1, sampling=None, **options):
    requests = [Request(chat(prompt), number) for number in range(samples)]
    server = guard.Server("m", mock.url, **options)
    return [reply for _, reply in server.generate(requests, sampling or Sampling())]


def test_samples_share_a_call_where_n_works(mock):
    assert len({reply.text for reply in ask(mock, samples=4)}) == 4
    assert [call["n"] for call in mock.calls] == [4]


def test_an_ignored_n_still_gives_four_samples(mock, caplog):
    mock.most_choices = 1
    assert len({reply.text for reply in ask(mock, samples=4)}) == 4
    assert len({call["seed"] for call in mock.calls}) == len(mock.calls) == 4
    assert caplog.text.count("ignores n") == 1


@pytest.mark.parametrize("field", ["n", "reasoning_effort", "chat_template_kwargs"])
def test_a_refused_field_is_dropped(mock, caplog, field):
    mock.respond = lambda asked: (400, f"bad {field}") if field in asked else mock.complete(asked)
    assert len(ask(mock, samples=3)) == 3
    assert len(caplog.records) == 1


@pytest.mark.parametrize(("filler", "window"), [(6000, 2050), (2020, 2050)])
def test_a_shortened_prompt_is_an_error(mock, filler, window):
    prompt = "The code is 7. " + "filler " * filler + "What is the code?"
    assert len(ask(mock, prompt)) == 1
    mock.window = window
    with pytest.raises(RunError, match=r"truncated .* 2050 tokens"):
        ask(mock, prompt)


def test_retries_are_bounded(mock):
    mock.respond = lambda asked: (503, "busy") if len(mock.calls) < 3 else mock.complete(asked)
    assert len(ask(mock, retries=2)) == 1
    mock.calls.clear()
    with pytest.raises(RunError, match=r"503, busy \(tried 2 times"):
        ask(mock, retries=1)
    assert len(mock.calls) == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, "no such model"), "no such model"),
        ((400, "too long"), "too long"),
        ((200, "<html>"), "JSON"),
        pytest.param((200, "[" * 100_000), "JSON", id="deep"),
        ((200, {"choices": [{"message": {}, "finish_reason": "content_filter"}]}), "withheld"),
        ((200, {"choices": []}), "chat completion"),
        ((200, {"choices": [{"message": {"content": 5}}]}), "chat completion"),
    ],
)
def test_faults_name_their_cause(mock, answer, cause):
    mock.respond = lambda _: answer
    with pytest.raises(RunError, match=cause):
        ask(mock)


@pytest.mark.parametrize(
    "count", ["1e999", "NaN", "-5", "1" + "0" * 400, '"many"'], ids=lambda text: text[:6]
)
def test_an_absurd_count_of_tokens_is_no_count(mock, count):
    usage = f'{{"prompt_tokens": {count}, "completion_tokens": {count}}}'
    mock.respond = lambda _: (
        200,
        f'{{"choices": [{{"message": {{"content": "Hi \\ud83d"}}}}], "usage": {usage}}}',
    )
    assert ask(mock) == [("Hi \ufffd", 0, 0, False)]


@pytest.mark.parametrize("status", [429, 529])
def test_the_pauses_outlast_a_rate_limit(mock, status):
    mock.respond = lambda _: (status, "slow down")
    with pytest.raises(RunError, match="slow down"):
        ask(mock)
    assert sum(0.5 * 2**pause for pause in range(len(mock.calls) - 1)) > 60


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_this_machine_is_not_reached_through_a_proxy(mock, monkeypatch, scheme):
    for name in ("all_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{mock.server_port}")
    monkeypatch.setenv("no_proxy", "")
    ask(mock, api_key="made-up")
    assert mock.last.path == "/v1/chat/completions"  # a proxy is given the whole address


def test_azures_version_and_key(mock):
    mock.url = mock.url.replace("/v1", "/openai/deployments/m?api-version=2024-10-21")
    ask(mock, api_key="made-up")
    assert mock.last.path == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert mock.last.headers["api-key"] == "made-up"


def test_a_silent_server_times_out_and_a_closed_one_is_reported(mock):
    release = threading.Event()
    mock.respond = lambda _: (release.wait(10), "")
    with pytest.raises(RunError, match=r"no reply in 0\.05 s"):
        ask(mock, timeout=0.05, retries=0)
    release.set()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mock.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(RunError, match="tried 1 times"):
            ask(mock, timeout=2, retries=0)


def test_requests_overlap_up_to_the_concurrency(mock):
    mock.most_choices, three = 1, threading.Barrier(3)

    def say(asked, choice):
        if "n" not in asked:
            three.wait(10)
        return "Answer: x"

    mock.say = say
    assert len(ask(mock, samples=7, concurrency=3, retries=0)) == 7


def test_reasoning_is_never_the_answer(mock):
    choice = {"message": {"content": None, "reasoning": "Answer: Bob"}, "finish_reason": "length"}
    mock.respond = lambda _: (200, {"choices": [choice]})
    (reply,) = ask(mock, sampling=Sampling(thinking=True))
    assert reply.cut_off and guard.extract_answer(reply.text) is None
    assert mock.calls[0]["chat_template_kwargs"] == {"enable_thinking": True}


def test_the_key_reaches_the_server_and_nothing_else(mock, cli, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setenv("MEMFRONT_API_KEY", key := "made-up-key-123")
    mock.say = lambda *_: f"Answer: {key}"
    command = ["guard", "run", "recall", "--model", "m", "--base-url", mock.url, "--out", tmp_path]
    good = cli(*command, "--limit", 1)
    mock.respond = lambda _: (401, f"{key} is not valid")
    bad = cli(*command, "--limit", 2)
    assert (good.code, bad.code) == (0, 1)
    assert set(mock.authorisations) == {f"Bearer {key}"}
    assert key not in good.out + good.err + bad.out + bad.err + repr(guard.Server("m", mock.url))
    assert not any(key.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    for url in (mock.url.replace("//", f"//me:{key}@"), f"{mock.url}?key={key}", mock.url[7:]):
        with pytest.raises(InputError) as refusal:
            guard.Server("m", url)
        assert key not in str(refusal.value)


@pytest.mark.parametrize("feedback", [False, True])
def test_sampling_stops_at_a_verified_answer(mock, root, feedback):
    problem = guard.Problem(1, (root / "examples/guard/puzzle.txt").read_text())
    script = iter(["Answer: Joel", "Hmm.", "Answer: Ines", "Answer: Kavi"])
    mock.say = lambda *_: next(script)
    tried = guard.until_verified([problem], guard.Server("m", mock.url), feedback=feedback)
    assert list(tried.verified) == [False, False, True] and len(mock.calls) == 3
    told = mock.calls[1]["messages"][-1]["content"]
    assert ("Joel conflicts with these clues" in told) == feedback


def test_notebooks_keep_a_servers_replies_unless_told_to_start_afresh(
    mock, empty_cache, monkeypatch
):
    profile = Profile("smoke", ("m",), mock.url)
    study, calls = guard.Study(guard.load_task("recall", 2), "M0"), []
    for fresh in (False, False, True):
        if fresh:
            monkeypatch.setenv("MEMFRONT_CACHE_SINCE", str(time.time()))
        mock.calls.clear()
        defaults.demonstrate(study, profile)
        calls.append(len(mock.calls))
    assert calls[0] == calls[2] > calls[1] == 0
