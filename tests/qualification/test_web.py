"""`http` and `openai` workloads, against a server on loopback whose behaviour each test sets."""

import json
import time
from itertools import count
from pathlib import Path

import pytest

import evidence
from tests.conftest import snapshot
from tests.measurement.conftest import blind  # noqa: F401
from tests.qualification.plans import CONTRACT, plan, values

pytestmark = pytest.mark.usefixtures("blind")
TOKEN = "plain words"  # which no pattern would take for a secret
CHAT = {"openai": {"model": "m", "prompts": ["a", "b"], "max_tokens": 3}}


def qualified(server, workload, steps="solo", neighbour=None, **measure):
    """With `measure`, there is a candidate at the path /candidate."""
    fields = plan("a")
    fields["backend"]["endpoint"] = f"http://127.0.0.1:{server.server_port}"
    if measure:
        fields["candidate"] = {"endpoint": f"{fields['backend']['endpoint']}/candidate"}
        fields["measure"] |= measure
    if neighbour:
        fields["workloads"]["b"] = neighbour | {"neighbour": True}
        del fields["config"]
    fields["workloads"]["a"] = CONTRACT | workload
    fields["measure"]["samples"] = 6
    return evidence.qualify(fields, steps=steps)


def delta(**content):
    return {"choices": [{"delta": content}]}


def test_bodies_go_in_turn_over_one_connection_and_secrets_stay_out(server, monkeypatch):
    monkeypatch.setenv("KEY", TOKEN)
    http = {
        "method": "put",
        "path": "/x",
        "bodies": [{"n": 1}, "two"],
        "headers": {"Who": "${KEY}"},
    }
    found = qualified(server, {"http": http, "data": "zeros"})
    methods, paths, bodies, headers, clients = zip(*server.seen, strict=True)
    assert (set(methods), set(paths), len(set(clients))) == ({"PUT"}, {"/x"}, 1)
    assert bodies[:3] == (b'{"n": 1}', b"two", b'{"n": 1}') and headers[0]["Who"] == TOKEN
    assert not any(TOKEN.encode() in data for data in snapshot(".").values())
    assert "zeros" in found.summary
    assert "The inputs were zeros for q/solo/a." in Path("report.html").read_text()
    assert "does not say how long" in found.claims["q/solo/a/compute/p50"].reason


def test_files_go_in_turn(server):
    for name in ("1.png", "2.png"):
        Path(name).write_text(name)
    qualified(server, {"http": {"files": "*.png"}})
    assert [(m, body, h["Content-Type"]) for m, _, body, h, _ in server.seen[:2]] == [
        ("POST", b"1.png", "image/png"),
        ("POST", b"2.png", "image/png"),
    ]


@pytest.mark.parametrize(
    ("header", "options", "seconds"),
    [
        ("queue;dur=9, compute;dur=2", {}, 0.002),
        ('app;desc="a, b;dur=7";dur=3', {}, 0.003),
        ("db;dur=1, gpu;dur=4", {"compute": "gpu"}, 0.004),
        ("db;dur=1, gpu;dur=4", {}, None),
        ("queue;dur=1", {}, None),
        ("compute;dur=900000", {}, None),
    ],
)
def test_compute_and_transport_are_claimed_apart(server, header, options, seconds):
    server.answer = lambda request: (time.sleep(0.01), request.reply(Server_Timing=header))
    got = values(qualified(server, {"http": options}))
    assert got["solo/a/compute/p50"] == seconds
    if seconds:
        assert got["solo/a/transport/p50"] == pytest.approx(got["solo/a/p50"] - seconds)


def test_a_failure_quotes_the_server_but_not_a_secret_that_it_echoes(server, monkeypatch, caplog):
    monkeypatch.setenv("KEY", TOKEN)
    server.answer = lambda request: request.reply(401, f"bad key {request.headers['Who']}".encode())
    found = qualified(server, {"http": {"headers": {"Who": "${KEY}"}}})
    assert found.reasons[0] == "solo/a: failed: a: the server answered 401"
    assert "The server said: bad key [REDACTED]" in caplog.messages
    assert not any(TOKEN.encode() in data or b"bad key" in data for data in snapshot(".").values())
    monkeypatch.delenv("KEY")
    with pytest.raises(evidence.InputError, match="set KEY in the environment"):
        qualified(server, {"http": {"headers": {"Who": "${KEY}"}}})


def test_busy_is_a_drop(server):
    turns = count()
    server.answer = lambda request: request.reply(429 if next(turns) % 2 else 200)
    got = values(qualified(server, {"http": {}}, ["solo", "fit"]))
    assert got["fit/direct/run-1/a/delivered"] in (5 / 11, 6 / 11)
    assert got["fit/direct/run-1/a/misses"] == pytest.approx(
        1 - got["fit/direct/run-1/a/delivered"]
    )


def test_tokens_are_timed_and_a_chunk_without_text_is_none(server):
    end = {"choices": [{"delta": {}, "finish_reason": "length"}], "usage": {"completion_tokens": 4}}
    end["timings"] = {"prompt_ms": 50, "predicted_ms": 20}
    events = [
        delta(role="assistant", content=""),
        0.05,
        delta(content="x"),
        0.02,
        delta(content="y"),
    ]
    server.answer = lambda request: request.stream(*events, end, "[DONE]")
    found = qualified(server, CHAT | {"at_most": {"first_token/p95": "10ms"}}, ["solo", "fit"])
    got = values(found)
    assert got["solo/a/first_token/p50"] >= 0.05 == got["solo/a/server_first_token/p50"]
    assert 0 < got["solo/a/tokens_per_second/p50"] <= 4 / 0.07
    assert got["solo/a/compute/p50"] == pytest.approx(0.07)
    assert (
        found.claims["q/solo/a/between_tokens/p50"].samples == found.claims["q/solo/a/p50"].samples
    )
    assert any("first_token/p95 was" in why and "would do" in why for why in found.reasons)
    _, path, body, *_ = server.seen[0]
    messages = [{"role": "user", "content": f"{json.loads(body)['cache_salt']}\na"}]
    sent = {"model": "m", "stream": True, "max_tokens": 3, "messages": messages}
    assert path == "/v1/chat/completions" and json.loads(body).items() >= sent.items()


@pytest.mark.parametrize(
    ("answer", "why", "said"),
    [
        (lambda r: r.stream(delta(content="x")), "the stream ended before the answer did", '"x"'),
        (lambda r: r.stream({"error": {"message": "out of memory"}}), "broke off", "out of memory"),
        (lambda r: r.reply(200, b"<html>"), "no stream of events", "<html>"),
        (lambda r: r.reply(404, b"no such model"), "answered 404", "no such model"),
    ],
)
def test_a_broken_stream_is_no_fast_answer(server, answer, why, said, caplog):
    server.answer = answer
    assert qualified(server, CHAT).reasons[0].endswith(why) and said in caplog.text


BRIEF = {"period": "100ms", "max_age": "20ms", "min_coverage": "0%"}


@pytest.mark.parametrize("starve", [lambda r: r.reply(429), lambda _: time.sleep(5)])
def test_a_candidate_that_never_answers_a_neighbour_costs_all_of_it(server, starve):
    def answer(request):
        time.sleep(0.002)
        starve(request) if request.path == "/candidate/b" else request.reply()

    server.answer, stream = answer, {"http": {}} | BRIEF
    neighbour = {"http": {"path": "/b"}}
    found = qualified(server, stream, ["solo", "fit"], neighbour, run_time="240ms", timeout="300ms")
    got = values(found)
    assert (got["fit/candidate/b/loss/min"], got["fit/candidate/b/throughput/max"]) == (1, 0)
    assert got["fit/shift/b/throughput"] == "worse" and got["fit/verdict"] in ("harms", "mixed")
    assert not any("failed" in why for why in found.reasons)


def test_a_candidate_does_not_help_by_saying_less_and_an_allowed_cache_is_told(server):
    def answer(request):
        words = [delta(content="x"), 0.02] * (1 if "candidate" in request.path else 6)
        request.stream(*words, {"choices": [{"finish_reason": "stop"}]}, "[DONE]")

    server.answer, stream = answer, CHAT | {"allow_cache": True}
    found = qualified(
        server, stream | BRIEF | {"at_most": {"latency/p50": "110ms"}}, "fit", run_time="240ms"
    )
    assert found.conclusion.judged == "direct", "though only the candidate kept the bound"
    assert values(found)["fit/verdict"] in ("harms", "mixed")
    assert "a's tokens/mean from 6 tokens to 1 tokens" in found.summary
    assert "the plan lets a cache answer" in found.summary
    assert "lets a cache" in "".join(found.claims["q/fit/direct/a/latency/p50/median"].notes)


def test_a_server_that_is_there_already_is_not_measured_for_the_one_to_start(server):
    fields = plan("a")
    fields["backend"] = {"endpoint": f"http://127.0.0.1:{server.server_port}", "start": "sleep 60"}
    assert "another server has the port" in evidence.qualify(fields, steps="solo").reasons[0]


def test_what_a_server_prints_stays_out_of_the_ledgers_folder(monkeypatch):
    monkeypatch.setenv("KEY", TOKEN)
    fields, said = plan("a"), []
    fields["backend"] = {"endpoint": "127.0.0.1:{port}", "start": "sh -c 'echo $KEY; exit 1'"}
    evidence.qualify(fields, steps="solo", say=said.append)
    assert "  [REDACTED]" in said
    assert not any(
        TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file()
    )
