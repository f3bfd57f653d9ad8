"""Made-up /proc and /sys trees, for machines that the tests do not run on."""

import os
import subprocess
import sys
import time

import pytest

import evidence
from evidence.measurement import schedule, watch
from evidence.measurement.plan import Plan
from evidence.system import sensors
from evidence.system.hosts import HOST, cgroups, linux

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's files")
CPU = "sys/devices/system/cpu/cpu"


@pytest.fixture
def show(monkeypatch, tmp_path):
    monkeypatch.setattr(linux, "SYS", tmp_path / "sys")
    monkeypatch.setattr(linux, "PROC", tmp_path / "proc")

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n".replace("HERE", str(tmp_path)))

    return write


def stat(idle):
    """From each online core's idle seconds."""
    lines = (
        f"cpu{core} 1 0 0 {round(100 * seconds)} 0 0 0 7 0 0" for core, seconds in idle.items()
    )
    return {"proc/stat": "\n".join(["cpu  9 9 9 9 9 9 9 9 0 0", *lines, "intr 1 2"])}


def siblings(*groups):
    return {
        f"{CPU}{core}/topology/thread_siblings_list": ",".join(map(str, group))
        for group in groups
        for core in group
    }


@pytest.fixture
def load_on(show, monkeypatch):
    """Over ten seconds, in which our own processes do nothing."""
    now = [0]
    for clock in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: now[0])
    monkeypatch.setattr(sensors.LoadSensor, "_cpu_seconds", lambda *_: 0)

    def share(cores, idle, later=()):
        now[0] = 0
        show(stat(dict.fromkeys(idle, 0)))
        before = (sensor := sensors.foreign_load(cores, ())).read()
        now[0] = 10
        show(stat(idle) | dict(later))
        foreign, capacity = (b - a for a, b in zip(before, sensor.read(), strict=True))
        return pytest.approx(foreign / capacity)

    return share


def test_with_cores_offline_each_is_read_by_its_own_number(load_on):
    idle = {0: 10, 2: 0, 4: 10, 6: 5}
    assert [load_on(cores, idle) for cores in ([2], [4], [6], [*idle])] == [1, 0, 0.5, 0.375]
    assert sensors.stolen_seconds([6]) == 0.07 and sensors.foreign_load([1], ()) is None


def test_a_busy_sibling_is_load_and_a_core_of_its_own_is_not(show, load_on):
    show(siblings((0, 2), (1, 3)))
    idle = {0: 10, 1: 10, 2: 4, 3: 10}
    assert [load_on(cores, idle) for cores in ([0], [1], [0, 2], [*idle])] == [0.6, 0, 0.3, 0.15]


def test_a_runner_whose_two_cores_are_siblings_is_quiet_and_uses_both(show, load_on):
    show({f"{CPU}{core}/topology/thread_siblings_list": "0-1" for core in (0, 1)})
    assert load_on([0, 1], {0: 10, 1: 10}) == 0 and HOST.best_cores([0, 1]) == [0, 1]


def each(name, *values):
    return {f"{CPU}{core}/{name}": value for core, value in enumerate(values)}


@pytest.mark.parametrize(
    ("files", "best"),
    [
        ({}, [0, 1, 2, 3, 4, 5]),
        (siblings((0, 1), (2, 3)) | {"sys/devices/cpu_atom/cpus": "4-5"}, [0, 2]),
        ({"sys/devices/cpu_atom/cpus": "0-5"}, [0, 1, 2, 3, 4, 5]),
        (each("cpu_capacity", 414, 414, 414, 414, 1024, 1002), [4, 5]),
        (each("cpufreq/cpuinfo_max_freq", 5100, 4900, 4900, 3300, 3300, 3300), [0, 1, 2]),
        (each("cpu_capacity", 1024, 414), [0, 1, 2, 3, 4, 5]),
        (siblings((0, 3), (1, 4), (2, 5)), [0, 1, 2]),
    ],
    ids=["unknown", "Intel", "only small", "Arm", "AMD", "partly known", "siblings"],
)
def test_rounds_keep_to_the_fastest_kind_of_core(show, monkeypatch, files, best):
    show(files)
    monkeypatch.setattr(sensors, "usable_cores", lambda: [*range(6)])
    assert schedule._in_turn(Plan(default_time=1), alone=True).cores == best
    assert schedule._in_turn(Plan(default_time=1, affinity=[3, 5]), alone=True).cores == [3, 5]


def group(lines, mount):
    return {
        "proc/self/cgroup": lines,
        "proc/self/mountinfo": f"22 1 8:1 / / rw - ext4 a rw\n{mount}",
    }


SECOND = group("0::/pod/app", r"30 22 0:26 / HERE/c\040g rw shared:4 - cgroup2 cgroup2 rw")
FIRST = group(
    "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n0::/",
    "30 22 0:26 /docker/1 HERE/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
    "31 22 0:27 / HERE/cpuset ro - cgroup cgroup rw,cpuset\n"
    "32 22 0:28 / HERE/unified ro - cgroup2 cgroup2 rw",
)
HALF = "nr_periods 100\nnr_throttled 100\nthrottled_usec 5000000"


@pytest.mark.parametrize(
    ("files", "later", "cores", "share"),
    [
        (
            SECOND | {"c g/pod/app/cpu.max": "50000 100000"},
            {"c g/pod/app/cpu.stat": HALF},
            0.5,
            0.5,
        ),
        (
            SECOND | {"c g/pod/app/cpu.max": "400000 100000", "c g/pod/cpu.max": "50000 100000"},
            {"c g/pod/cpu.stat": HALF},
            0.5,
            0.5,
        ),
        (
            SECOND | {"c g/pod/app/cpu.max": "max 100000", "c g/pod/other/cpu.max": "50000 100000"},
            {"c g/pod/other/cpu.stat": HALF},
            None,
            0,
        ),
        (SECOND, {"c g/pod/app/cpu.stat.local": "throttled_usec 3000000"}, None, 0.3),
        (
            FIRST | {"cpu/cpu.cfs_quota_us": 1520000, "cpu/cpu.cfs_period_us": 100000},
            {"cpu/cpu.stat": "nr_throttled 100\nthrottled_time 8000000000"},
            15.2,
            0.05,
        ),
        (FIRST | {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, {}, None, 0),
        (SECOND | {"proc/self/cgroup": "0::/../other", "c g/cpu.max": "1 2"}, {}, None, 0),
        ({}, {}, None, 0),
    ],
    ids=["own", "above", "beside", "hidden", "16 threads", "no limit", "outside", "no groups"],
)
def test_a_quota_is_read_from_the_processs_own_group(show, load_on, files, later, cores, share):
    show(files)
    assert sensors.cpu_quota() == (cores and pytest.approx(cores))
    assert load_on([0, 1], {0: 10, 1: 10}, later) == share


class Throttled(sensors.Load):
    capacity = 0.0

    def read(self):
        self.capacity += 1
        self.withheld = 0.4 * self.capacity
        return 0.45 * self.capacity, self.capacity


def test_a_throttled_run_is_refused_for_its_quota(monkeypatch, ledger):
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: Throttled())
    monkeypatch.setattr(watch, "LOAD_SECONDS", 0)
    run = ledger.measure("x", int, runs=3, max_drift=1)
    said = "the container's CPU quota took 45 % of the time"
    assert run.standing == "refused" and said in run.answer
    assert "Raise the container's CPU limit" in str(run) and "other programs" not in str(run)
    compared = ledger.compare("y", int, int, runs=2)
    assert said in str(compared) and "other programs" not in str(compared)
    assert evidence.verify(ledger).claims["x/median"].standing == "refused"


@pytest.fixture
def small_container():
    """A new cgroup below ours, with a tenth of a core."""
    own = cgroups._groups(linux.PROC / "self")
    if not own:
        pytest.skip("this system has no cgroups")
    folder = own[0] / f"evidence-test-{os.getpid()}"
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("this user cannot make a cgroup")
    try:
        limits = [one for one in (folder / "cpu.max", folder / "cpu.cfs_quota_us") if one.exists()]
        if not limits:
            pytest.skip("a new cgroup is given no CPU controller")
        limits[0].write_text("10000")
        yield folder
    finally:
        folder.rmdir()


def test_a_real_quota_is_seen(small_container):
    code = (
        "import os, pathlib, sys, time\n"
        "from evidence.system import sensors\n"
        "pathlib.Path(sys.argv[1], 'cgroup.procs').write_text(str(os.getpid()))\n"
        "quota, began = sensors.HOST.cpu_quota(), time.monotonic()\n"
        "while time.monotonic() < began + 1: pass\n"
        "print(quota.cores, quota.paused() / (time.monotonic() - began))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, small_container])
    cores, paused = map(float, printed.split())
    assert cores == pytest.approx(0.1) and 0.1 < paused < 1.1  # 0.9 on a quiet machine
