"""What counts as an answer, and which caches are kept from giving one. No ledger is needed."""

import itertools
import json
import sys
import time
from pathlib import Path

import pytest

from evidence.qualification.client import answers, jobs, web
from evidence.qualification.client.responses import Failed
from evidence.qualification.requests import spec_of
from evidence.qualification.workloads import Workload

CHAT = {"model": "m", "prompts": "Hello", "max_tokens": 20}
JSON = {"Content_Type": "application/json"}


@pytest.fixture
def ask(server, monkeypatch):
    """Makes some requests of a workload, and gives the last response."""
    monkeypatch.setattr(answers, "_FORMS", {})
    monkeypatch.setattr(web, "_TAKES_SWITCHES", {})
    monkeypatch.setattr(sys, "path", [*sys.path])

    def asking(times=1, **workload):
        spec = spec_of("a", Workload.model_validate(workload), Path.cwd())
        send = jobs._sender(spec, f"http://127.0.0.1:{server.server_port}")
        return [send(time.perf_counter()) for _ in range(times)][-1]

    yield asking
    for pool in web._IDLE.pop(f"http://127.0.0.1:{server.server_port}", ()):
        pool.close()


def chunk(text="", finish=None, **more):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}], **more}


def cached(tokens, of):
    return {"usage": {"prompt_tokens": of, "prompt_tokens_details": {"cached_tokens": tokens}}}


def sent(server):
    return [json.loads(body) for _, _, body, *_ in server.seen]


WHOLE = [chunk("Hi"), chunk("", "stop"), "[DONE]"]
AS_HTTP = {"path": "/v1/chat/completions", "bodies": {"messages": [], "max_tokens": 20}}


@pytest.mark.parametrize("way", [{"openai": CHAT}, {"http": AS_HTTP}])
@pytest.mark.parametrize(
    ("events", "why"),
    [
        (["[DONE]"], "has no text|was empty"),
        ([chunk("", "stop"), "[DONE]"], "has no text"),
        ([chunk(" \n", "stop"), "[DONE]"], "has no text"),
        ([chunk("Hi", "abort"), "[DONE]"], "finish_reason was abort"),
        ([chunk("Hi", "content_filter"), "[DONE]"], "finish_reason was content_filter"),
        ([chunk("Hi", "db.example:5"), "[DONE]"], "finish_reason was an unknown one"),
        ([chunk("Hi"), "[DONE]"], "ended before the answer did"),
        ([chunk("Hi"), '{"choi'], "no completion|ended before the answer did"),
        ([chunk("Hi", "stop"), {"error": {"code": 500}}, "[DONE]"], "reported an error"),
        ([chunk("Hi", "stop"), "{}\nevent: error", "[DONE]"], "reported an error"),
        ([chunk("Hi", "length", usage={"completion_tokens": 3})], "after 3 of 20 tokens"),
        ([*WHOLE[:2], cached(899, 900)], "took 899 tokens of a prompt from its cache"),
        ([*WHOLE[:2], {"timings": {"cache_n": 30, "prompt_n": 1}}], "took 30 tokens"),
    ],
)
def test_a_stream_that_is_no_answer(server, ask, way, events, why):
    server.answer = lambda request: request.stream(*events)
    with pytest.raises(Failed, match=why):
        ask(**way)


@pytest.mark.parametrize(
    "events",
    [
        WHOLE,
        [chunk("\n", "length")],
        [{"choices": [{"text": "Hi"}]}, "[DONE]"],
        [{"choices": [{"delta": {"tool_calls": [{"function": {"name": "f"}}]}}]}, *WHOLE[1:]],
        [*WHOLE[:2], cached(24, 40)],  # the opening of a chat template
    ],
)
def test_a_stream_that_is_one(server, ask, events):
    server.answer = lambda request: request.stream(*events)
    assert ask(2, openai=CHAT).figures["tokens"] == [1]


def test_a_server_that_gave_a_finish_reason_must_go_on_giving_one(server, ask):
    streams = iter([WHOLE, [{"choices": [{"text": "Hi"}]}, "[DONE]"]])
    server.answer = lambda request: request.stream(*next(streams))
    with pytest.raises(Failed, match="and then with no finish_reason"):
        ask(2, openai=CHAT)


@pytest.mark.parametrize(
    ("status", "body", "headers", "expect", "why"),
    [
        (200, b'{"error": "no model"}', {}, None, "reported an error"),
        (200, b'{"success": false}', {}, None, "reported an error"),
        (200, b'{"boxes": [1, ', JSON, None, "cut short"),
        (200, b'{"model": "m", "done": false}\n' * 2, {}, None, "ended before the answer"),
        (200, b'{"model": "m", "response": "", "done": true}', {}, None, "has no text"),
        (200, b'{"model": "m", "message": {"content": "a"}, "done": true}', {}, None, None),
        (200, b'data: {"type": "message_start"}\n\n', {}, None, "ended before the answer"),
        (200, b'{"statusCode": 500, "message": "no model"}', {}, None, "reported an error"),
        (200, b'{"code": 404, "message": "a", "label": "b"}', {}, None, None),
        (200, b'{"error": {"code": 0, "message": ""}, "errors": "None"}', {}, None, None),
        (202, b"", {}, None, "the work is not done yet"),
        (200, b"x", {"X_Cache": "TCP_HIT"}, None, "came from a cache"),
        (200, b"x", {"Age": "3"}, None, "came from a cache"),
        (200, b"dog", {}, {"contains": "cat"}, "lacks the text of expect.contains"),
        (200, b'{"a": {"b": 1}}', {}, {"json": {"a": {"b": True}}}, "differs from expect.json"),
        (200, b"<html>", {}, {"json": {}}, "differs from expect.json"),
        (200, b"", {}, {"status": 201}, "answered 200"),
        (200, b'{"error": 0.03, "errors": [0.5]}', JSON, None, None),
        (200, b"x", {"X_Cache": "MISS", "Age": "0", "Cache_Control": "stale-if-error"}, None, None),
        (202, b"", {}, {"status": 202}, None),
        (200, b'{"ok": false}', {}, {"json": {"ok": False}}, None),
        (200, b'{"a": [{"b": 1, "c": 2}, 3], "d": 4}', {}, {"json": {"a": [{"b": 1}]}}, None),
    ],
)
def test_an_http_answer(server, ask, status, body, headers, expect, why):
    server.answer = lambda request: request.reply(status, body, **headers)
    if why:
        with pytest.raises(Failed, match=why):
            ask(http={"expect": expect})
    else:
        assert ask(2, http={"expect": expect}).figures == {}


def test_an_empty_body_is_no_answer_where_the_same_request_got_more(server, ask):
    bodies = iter([b"[1]", b""] * 2)
    server.answer = lambda request: request.reply(200, next(bodies))
    assert ask(2, http={"expect": {"status": 200}}).figures == {}
    with pytest.raises(Failed, match="answered with JSON, and then with an empty body"):
        ask(2, http={})


def test_a_bare_message_is_no_answer_where_the_same_request_got_a_result(server, ask):
    bodies = iter([b'{"boxes": []}', b'{"detail": "overloaded"}'])
    server.answer = lambda request: request.reply(200, next(bodies))
    with pytest.raises(Failed, match="and then with a bare message"):
        ask(2, http={})


@pytest.mark.usefixtures("ask")
@pytest.mark.parametrize("lost", [["[DONE]"], [chunk("Hi", "abort"), "[DONE]"], [chunk("Hi")], []])
def test_an_empty_or_unfinished_answer_is_not_delivered(server, lost):
    def run(mode, *streams):
        turns, said = itertools.cycle(streams), []
        server.answer = lambda request: request.stream(*next(turns))
        spec = spec_of("a", Workload.model_validate({"openai": CHAT}), Path.cwd())
        clients = [spec | {"count": 4, "period": 0.002, "offset": 0}]
        job = {"endpoint": f"http://127.0.0.1:{server.server_port}", "patience": None}
        jobs.ClientJob(job | {"mode": mode, "clients": clients}).run(said.append, lambda: None)
        return said[-1]

    (times,) = run("stream", WHOLE, lost)["times"]
    assert times["deliveries"].count(jobs.NEVER) == len(times["non_answers"]) == 2
    (times,) = run("loop", WHOLE, lost)["times"]
    assert (len(times["figures"]["latency"]), len(times["non_answers"])) == (4, 5)
    assert run("loop", lost)["failure"] == f"a: {times['non_answers'][0]}"


@pytest.mark.parametrize(
    "body",
    [
        {"prompt": "Hi", "max_tokens": 9},
        {"inputs": "Hi", "parameters": {}},
        {"text": "Hi", "sampling_params": {}},
    ],
)
def test_a_servers_own_api_gets_new_prompts_too(server, ask, body):
    ask(2, http={"path": "/generate", "bodies": body})
    first, second = sent(server)
    assert first != second and first.keys() == body.keys()


def test_a_completion_is_held_to_what_is_expected_across_chunks(server, ask):
    server.answer = lambda request: request.stream(chunk("Pa"), chunk("ris", "stop"))
    assert ask(openai=CHAT | {"expect": {"contains": "Paris"}}).figures["tokens"] == [2]
    assert "expect" not in sent(server)[0]
    with pytest.raises(Failed, match="lacks the text"):
        ask(openai=CHAT | {"expect": {"contains": "Rome"}})


def test_no_two_prompts_start_alike_unless_the_plan_allows_a_cache(server, ask):
    server.answer = lambda request: request.stream(*WHOLE)
    talk = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    ask(2, openai=CHAT | {"prompts": [talk]})
    ask(2, http={"path": "/api/chat", "bodies": {"model": "m", "messages": talk}})
    assert len({one["cache_salt"] for one in sent(server)}) == 4
    for one in sent(server):
        marked = [x | {"content": f"{one['cache_salt']}\n{x['content']}"} for x in talk]
        assert (one["messages"], one["cache_prompt"]) == (marked, False)
    assert {headers["Cache-Control"] for *_, headers, _ in server.seen} == {"no-cache"}

    server.answer = lambda request: request.stream(*WHOLE[:2], cached(899, 900))
    for way in ({"openai": CHAT, "allow_cache": True}, {"openai": CHAT | {"cache_prompt": True}}):
        assert ask(**way).figures["cached_tokens"] == [899]
        assert sent(server)[-1]["messages"] == talk[1:] and "cache_salt" not in sent(server)[-1]


def test_a_server_that_refuses_unknown_fields_gets_new_prompts_without_them(server, ask):
    server.answer = lambda r: r.reply(400) if b"cache_" in r.body else r.stream(*WHOLE)
    ask(2, openai=CHAT)
    assert ["cache_salt" in one for one in sent(server)] == [True, False, False]
    assert len({one["messages"][0]["content"] for one in sent(server)}) == 3


def test_another_services_body_is_sent_as_it_is(server, ask):
    ask(http={"path": "/draw", "bodies": {"model": "m", "prompt": "a cat"}})
    assert sent(server) == [{"model": "m", "prompt": "a cat"}]


CLIENT = """
import asyncio, functools, pathlib, subprocess, threading, time, numpy, urllib3
from concurrent.futures import ThreadPoolExecutor
def work(value=None):
    time.sleep(0.005)
    with open("done", "a") as file: file.write(f"{time.perf_counter()}\\n")
    return value
async def later(value=None): return await asyncio.to_thread(work, value)
async def stream(): yield await later()
async def task(): return asyncio.create_task(later())
def started(thread): return thread.start() or thread
def submit(*given): return ThreadPoolExecutor().submit(*given)
"""


def calling(ask, code, times=1):
    Path("client.py").write_text(f"{CLIENT}\nf = {code}")
    return ask(times, call="client.py:f")


@pytest.mark.parametrize(
    "code",
    [
        "later",
        "lambda _: later()",
        "lambda _: task()",
        "lambda _: stream()",
        "lambda _: (work() for _ in 'a')",
        "lambda _: map(work, 'a')",
        "lambda _: submit(work)",
        "lambda _: {'parts': [submit(later)]}",
        "lambda _: started(threading.Thread(target=work))",
        "functools.cache(work)",
    ],
)
def test_a_call_lasts_until_its_work_is_done(ask, code):
    response = calling(ask, code, times=2)
    _, second = map(float, Path("done").read_text().split())
    assert second < response.ended


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("later(False)", None),
        ("submit(work, False)", None),
        ("numpy.False_", None),
        ("urllib3.HTTPResponse(status=429)", None),
        ("urllib3.HTTPResponse(status=500)", "the status 500"),
        ("iter(())", "a stream with nothing in it"),
        ("iter([{'error': 'x'}, 1])", "returned an error"),
        ("later(OSError())", "returned OSError"),
        ("later([1, OSError()])", "returned OSError"),
        ("subprocess.Popen('false')", "exit code 1"),
        ("work", "another function"),
    ],
)
def test_a_call_that_gives_no_answer(ask, code, why):
    if why:
        with pytest.raises(Failed, match=why):
            calling(ask, f"lambda _: {code}")
    else:
        assert calling(ask, f"lambda _: {code}") is None


def test_a_command_that_exits_with_0_after_an_error(ask):
    with pytest.raises(Failed, match="reported an error"):
        ask(command="""echo '{"error": "no model"}'""")
    Path("curl").write_text('#!/bin/sh\ntest "$2" != --fail')
    Path("curl").chmod(0o755)
    with pytest.raises(Failed, match="exit code 1"):
        ask(command="./curl {endpoint}")
