import itertools
import os
import shlex
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

import evidence
from evidence.measurement import watch
from evidence.measurement.commands import Command, Recipe, fixture
from evidence.system import sensors
from evidence.system.hosts import HOST
from evidence.system.hosts.interface import CoreTimes

UNWATCHED = "not checked for {}, which could not be observed"


def test_what_cannot_be_watched_is_said_and_not_called_quiet(rig, ledger):
    median = rig.measure(ledger, runs=3).claims["median"]
    assert median.standing == "unchecked"
    assert median.notes == (UNWATCHED.format("load"), UNWATCHED.format("throttling"))


def test_foreign_load_refuses_absolute_figures(rig, neighbour, ledger):
    neighbour(0.05)
    assert rig.measure(ledger, runs=3).standing == "open"
    neighbour(0.4)
    rig.measure(ledger, runs=3)
    median = evidence.verify(ledger).claims["x/median"]
    assert (
        median.standing == "refused"
        and "load from other programs was 40 % (limit 10 %)" in median.reason
    )
    allowed = rig.measure(ledger, runs=3, max_load=0.5)
    assert allowed.standing == "open" and "looser than the default" in str(allowed)


def test_a_paired_ratio_stands_with_the_load_beside_it(rig, neighbour, ledger):
    neighbour(0.4)
    result = rig.compare(ledger, 1.1, runs=20)
    assert (result.verdict, result.standing) == ("slower", "open")
    assert "load from other programs was 40 % (limit 10 %)" in result.notes
    assert "a load of 40 % spoils them, and can hide a wait" in str(result)
    assert "other programs used 40 % of the CPU" in result.text(verbose=True)
    medians = [result.claims[f"{arm}/median"] for arm in ("candidate", "baseline")]
    assert [median.standing for median in medians] == ["refused", "refused"]
    assert ledger.claim("unpaired", ledger.reduce("ratio", *medians)).standing == "refused"


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        ((2.95, 0, 61), None),
        ((2.4, 0, 95), "clock drift was 20 % (limit 5 %) at 60 to 95 °C; let the CPU cool"),
        ((3.0, 1, 60), "throttled"),
    ],
)
def test_a_drifting_series_is_discarded_with_reason_and_remedy(rig, sysfs, ledger, later, reason):
    rig.distort = lambda: (rig.round == 25 and sysfs(*later)) or 1.0
    run = rig.measure(ledger, runs=50)
    median = evidence.verify(ledger).claims["x/median"]
    if reason is None:
        assert median.standing == "open" and median.notes == (UNWATCHED.format("load"),)
    else:
        assert (median.standing, median.value) == ("unmeasured", None) and reason in median.reason
        assert ledger.claim("again", ledger.reduce("median", run.series)).standing == "withdrawn"


def test_load_is_busy_time_on_our_cores_less_our_own(monkeypatch):
    """Ten seconds on two of three cores: 7 s idle, 9 s ours, 1 s a backend's."""
    now = [0]
    idle, own = (0.5, 0.2, 0.0), {os.getpid(): 0.9, os.getppid(): 0.1}
    times = lambda: {n: CoreTimes(x * now[0], 0, 1) for n, x in enumerate(idle)}  # noqa: E731
    monkeypatch.setattr(HOST, "core_times", times)
    monkeypatch.setattr(HOST, "siblings", lambda cores: set())
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(sensors.LoadSensor, "_cpu_seconds", lambda _, p: own.get(p.pid, 0) * now[0])
    for backends, foreign in (([], 4), ([psutil.Process(os.getppid())], 3)):
        now[0] = 10
        assert sensors.LoadSensor([0, 1], backends).read() == pytest.approx((foreign, 20))


def test_our_own_children_are_counted_while_they_run_and_after():
    load = sensors.foreign_load(sensors.usable_cores(), [])
    if load is None:
        pytest.skip("this system does not show CPU times")

    def ours():
        load.read()
        return sum(load._trees.values()) - time.process_time()

    before = ours()
    burn = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", burn], **pipes) as child:
        child.stdout.readline()
        during = ours()
        child.communicate(b"\n")
    assert during - before > 0.25 and ours() - before > 0.25


def test_a_commands_own_work_is_ours_where_psutil_knows_no_children(monkeypatch):
    """As on macOS."""
    real = psutil.Process.cpu_times
    childless = lambda self: real(self)._replace(children_user=0, children_system=0)  # noqa: E731
    monkeypatch.setattr(psutil.Process, "cpu_times", childless)
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    command = Command(Recipe(command=shlex.join([sys.executable, "-S", "-c", burn])))
    with fixture([command]):
        load = sensors.LoadSensor(sensors.usable_cores(), [], command.reaped)
        load.read()
        before = sum(load._trees.values())
        command.sample()
        load.read()
    assert sum(load._trees.values()) - before > 0.29


@pytest.mark.parametrize(("share", "waits"), [(0.0, 0.15), (0.9, 0.05), (0.1, 0.5)])
def test_a_short_run_is_watched_only_until_its_load_is_plain(monkeypatch, share, waits):
    now = [0.0]

    def sleep(seconds):
        now[0] = round(now[0] + seconds, 9)

    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    load = SimpleNamespace(read=lambda: (share * now[0], now[0] + 1e-9 * next(reads)), withheld=0)
    reads, watching = itertools.count(), watch.Watch("x", load, None)
    watching.start()
    watching.stop()
    assert waits - 0.051 < now[0] <= waits
