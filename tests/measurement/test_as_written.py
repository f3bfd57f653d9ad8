"""Functions as people write them: async, prepared, with memory, work, or in fresh processes."""

import asyncio
import os
from functools import partial, wraps
from pathlib import Path

import pytest

import evidence
from evidence import InputError

pytestmark = pytest.mark.usefixtures("blind")


def test_an_async_function_is_awaited_on_one_loop(ledger, rig):
    loops = set()

    async def fetch(size=1):
        await asyncio.sleep(0)
        loops.add(asyncio.get_running_loop())
        rig.now += size / 128

    options = {"timer": rig.timer, "runs": 8}
    measured = ledger.measure("f", fetch, setup=fetch, prepare=fetch, cleanup=fetch, **options)
    assert measured.claims["median"].value == 1 / 128
    assert len(loops) == 1 and loops.pop().is_closed()
    assert ledger.compare("c", fetch, lambda: fetch(2), **options).ratio == 2


def test_within_a_running_loop_it_is_awaited_on_that_loop(ledger, rig):
    async def main():
        requests, seen = asyncio.Queue(), []

        async def serve():
            while answer := await requests.get():
                rig.now += 1 / 128
                answer.set_result(None)

        async def ask():
            requests.put_nowait(answer := loop.create_future())
            await answer

        async def crash():
            raise KeyError

        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        server = asyncio.create_task(serve())
        loop.call_soon(lambda: seen.append(ledger.measure("in a callback", ask, **options)))
        for number in range(3):  # due in the same step as that
            loop.call_soon(seen.append, number)
        while len(seen) < 4:
            await asyncio.sleep(0)
        with pytest.raises(KeyError):
            ledger.measure("crash", crash)
        run = ledger.measure("f", ask, **options)
        assert asyncio.current_task() is task and seen[:3] == [0, 1, 2]
        server.cancel()
        return run

    options = {"timer": rig.timer, "runs": 8}
    assert asyncio.run(main()).claims["median"].value == 1 / 128


def test_within_a_loop_of_another_make_it_needs_a_thread(ledger, monkeypatch):
    monkeypatch.setattr("evidence.measurement.worker.running_loop.can_step", lambda _: False)

    async def main():
        nap = partial(asyncio.sleep, 0)
        with pytest.raises(InputError, match="to_thread"):
            ledger.measure("f", nap)
        return await asyncio.to_thread(ledger.measure, "f", nap, runs=2)

    assert asyncio.run(main()).series.samples == 2


def test_a_function_gets_what_prepare_returns_only_if_it_needs_it(ledger):
    seen = []

    def one(data):
        seen.append(list(data))
        data.sort()

    @wraps(one)
    def supplied():
        seen.append("nothing")

    for function, wanted in [
        (one, [2, 1]),
        (lambda data=0: seen.append(data), 0),
        (supplied, "nothing"),
    ]:
        seen.clear()
        ledger.measure("f", function, prepare=lambda: [2, 1], runs=2)
        assert len(seen) > 2 and all(given == wanted for given in seen)
    ledger.compare("c", *[lambda a, b: seen.append(a + b)] * 2, prepare=lambda: (1, 2), runs=1)
    assert seen[-1] == 3


def test_peak_memory_leaves_out_what_prepare_made(ledger):
    prepare = partial(bytearray, 2**20)
    measured = ledger.measure("f", lambda data: data * 2, prepare=prepare, memory=True, runs=2)
    assert 2**21 <= measured.claims["memory/max"].value < 2**21 + 2**16
    assert "peak memory 2." in str(measured)
    result = ledger.compare("c", prepare, int, memory=True, runs=1)
    peaks = [result.claims[f"{side}/memory/max"].value for side in ("baseline", "candidate")]
    assert peaks[0] >= 2**20 > 2**16 > peaks[1]
    ledger.measure("f", int, runs=1), ledger.compare("c", int, int, runs=1)
    assert (
        ledger.lookup("f/memory/max").value is ledger.lookup("c/baseline/memory/max").value is None
    )


def test_work_gives_a_rate(ledger, rig, cli):
    measured = rig.measure(ledger, work=(2**20, "FLOP"), runs=3)
    assert (measured.claims["rate"].value, measured.claims["rate"].unit) == (2**27, "FLOP/s")
    assert "rate 134.2 MFLOP/s" in str(measured)
    assert "rates 128 op/s → 64 op/s" in str(rig.compare(ledger, 2, "c", work=1, runs=8))
    assert ledger.record("r", [250], unit="ms", work=(1, "GB")).claims["rate"].value == 4
    rig.measure(ledger, runs=3)
    assert ledger.lookup("x/rate").value is None
    claims = cli("run", "true", "--runs", "1", "--work", "64 MB", "--name", "t", "--json").json[
        "claims"
    ]
    assert claims["t/rate"]["value"] == 64 / claims["t/median"]["value"]
    assert evidence.verify(ledger).ok


def test_a_refused_time_has_no_rate_that_stands(ledger, rig, neighbour):
    neighbour(0.5)
    assert rig.measure(ledger, work=1, runs=3).claims["rate"].standing == "refused"


@pytest.mark.parametrize("work", [0, "2 FLOP", (1, "a//b"), (1, 2), float("nan")])
def test_wrong_work(ledger, work):
    with pytest.raises(InputError):
        ledger.measure("f", int, work=work)
    assert ledger.lookup("f/median") is None


def note(word):
    with open("processes", "a") as file:
        print(word, os.getpid(), file=file)
    print("this must not reach the caller's pipe")


def test_fresh_processes(ledger):
    hooks = {hook: partial(note, hook) for hook in ("setup", "cleanup")}
    measured = ledger.measure("f", partial(note, "call"), processes=2, runs=5, memory=True, **hooks)
    lines = [*dict.fromkeys(Path("processes").read_text().splitlines())]
    assert [line.split()[0] for line in lines] == ["setup", "call", "cleanup"] * 2
    assert f"call {os.getpid()}" not in lines
    assert (measured.series.samples, measured.claims["memory/max"].samples) == (5, 6)


def test_what_a_fresh_process_cannot_do(ledger):
    with pytest.raises(InputError, match="top level of a module"):
        ledger.measure("f", lambda: None, processes=2)
    with pytest.raises(InputError, match="no more than runs"):
        ledger.measure("f", int, processes=3, runs=2)
    with pytest.raises(ZeroDivisionError):
        ledger.measure("f", partial(divmod, 1, 0), processes=2)
    with pytest.raises(evidence.VerificationError, match="exited with code 7"):
        ledger.measure("f", partial(os._exit, 7), processes=2)
    assert ledger.lookup("f/median").standing == "unmeasured"
