import getpass
import socket
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence import InputError, Ledger, Limit, UnreadableError, VerificationError
from evidence.ledger.write import environment
from evidence_verify.format import limits
from tests.conformance import LFS
from tests.conftest import snapshot
from tests.forger import Forger


def audited(ledger):
    ledger.seal()
    audit = evidence.verify(ledger.path)
    assert audit.ok and not audit.findings, str(audit)
    return audit.claims


def test_the_producer_and_the_auditor_agree(ledger):
    series = ledger.observe("gemm/time", [2, 4, 6], unit="ms")
    work = ledger.declare("gemm/work", 8e9, unit="FLOP")
    rate = ledger.reduce("ratio", work, ledger.reduce("median", series))
    made = [
        ledger.claim("rate", ledger.reduce("convert", rate, unit="TFLOP/s")),
        ledger.claim("deadline", ledger.declare("deadline", 120, unit="ms")),
        ledger.claim("power", reason="no sensor"),
    ]
    assert audited(ledger) == {claim.name: claim for claim in made}
    assert [(c.value, c.unit, c.samples, c.source, c.standing) for c in made] == [
        (2.0, "TFLOP/s", 3, "measured", "unchecked"),
        (120.0, "ms", 0, "declared", "unchecked"),
        (None, "", 0, "declared", "unmeasured"),
    ]
    assert [(c.name, c.value) for c in made[0].constants] == [("gemm/work", 8e9)]


def test_samples_and_source_across_series(ledger):
    runs = [ledger.observe("run", [n] * n, unit="s") for n in (2, 3, 4)]
    medians = [ledger.reduce("median", run) for run in runs]
    guess = ledger.reduce("median", ledger.observe("guess", [1], unit="s", source="declared"))
    assert ledger.reduce("median", runs).samples == ledger.reduce("range", *medians).samples == 9
    assert ledger.reduce("ratio", *medians[1:]).samples == 3
    assert ledger.reduce("geomean", medians).samples == 2
    assert ledger.reduce("mean", medians[0], ledger.reduce("max", runs[0])).samples == 2
    assert ledger.reduce("ratio", medians[0], guess).source == "declared"


def test_two_runs_never_share_an_id_and_equal_reductions_do(ledger):
    first, second = (ledger.observe("x", [1, 2], unit="s") for _ in range(2))
    assert first.id != second.id
    assert ledger.reduce("mean", first).id == ledger.reduce("mean", first).id


def test_a_discarded_declaration_does_not_bind_a_later_one(ledger):
    ledger.discard(ledger.declare("deadline", 5, unit="ms"), reason="a typo")
    assert ledger.claim("d", ledger.declare("deadline", 5, unit="ms")).standing == "unchecked"


def test_one_sample_leaves_no_older_stdev_standing(ledger):
    ledger.record("x", [1, 2, 3], unit="s")
    assert ledger.record("x", [5], unit="s").claims["median"].value == 5
    assert audited(ledger)["x/stdev"].standing == "unmeasured"


def test_checks_decide_the_standing(ledger):
    checks = [Limit("count", at_least=3), Limit("quantile", q=0.5, at_most=2)]
    for name, values in {"good": [1, 2, 9], "few": [1, 2], "slow": [1, 3, 3]}.items():
        ledger.record(name, values, unit="s", checks=checks)
    ledger.record("one", [1], unit="s", checks=[Limit("stdev", at_most=1)])
    claims = audited(ledger)
    assert claims["good/max"].standing == "open"
    assert {claims[f"{name}/max"].standing for name in ("few", "slow", "one")} == {"refused"}
    assert "quantile 1/2 at most 2" in claims["slow/max"].reason


def test_a_discard_reaches_later_claims_too(ledger):
    series = ledger.observe("x", [1, 2], unit="s")
    ledger.claim("before", ledger.reduce("min", series))
    ledger.discard(series, reason="clock wandered")
    assert ledger.claim("after", ledger.reduce("max", series)).standing == "withdrawn"
    assert {claim.standing for claim in audited(ledger).values()} == {"withdrawn"}


@pytest.mark.parametrize(
    "samples",
    [
        (0, 1, 2),
        range(3),
        iter([0, 1, 2]),
        [-0.0, Decimal(1), np.int8(2)],
        np.array([-0.0, 1, 2], ">f4"),
        np.array([0, 9, 1, 9, 2], np.uint64)[::2],
        np.ma.array([0, 1, 2]),
    ],
)
def test_any_sequence_or_array(ledger, samples):
    assert ledger.observe("x", samples, unit="s").values.tobytes() == np.arange(3.0).tobytes()


def test_the_samples_are_a_copy_that_cannot_change(ledger):
    array = np.array([1.0, 2.0])
    series = ledger.observe("x", array, unit="s")
    array[0] = 9
    assert series.values.tolist() == [1, 2]
    assert not series.values.flags.writeable
    assert ledger.observe("big", [2**60], unit="ns").values[0] == 2**60


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([1, float("nan")], "sample 1 of series 'x' is NaN"),
        (np.array([np.inf]), "is infinite"),
        ([], "is empty"),
        ([0.5, 2**53 + 1], "float64 would change"),
        (np.array([2**53 + 1]), "float64 would change"),
        (np.array([2**64 - 1], np.uint64), "float64 would change"),
        ([10**400], "no float64 value"),
        (["1.5"], "not a number"),
        ([1.5, True], "not a number"),
        ([None], "not a number"),
        ([1j], "not a number"),
        (np.ma.array([1, 2], mask=[0, 1]), "not a number"),
        (np.array([1], "m8[ns]"), "divide by its unit"),
        (np.ones((2, 2)), "one dimension"),
        ({1: 2}, "not dict"),
        (1.5, "not float"),
    ],
)
def test_bad_samples_are_refused_and_nothing_is_written(ledger, samples, message):
    root = ledger.seal()
    with pytest.raises(InputError, match=message):
        ledger.record("x", samples, unit="s")
    assert ledger.seal() == root


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lg, s: lg.reduce("median", s, lg.observe("b", [1], unit="ms")), "mixed units"),
        (lambda lg, s: lg.reduce("median", s, s), "twice"),
        (lambda lg, s: lg.reduce("median", s, lg.reduce("min", s)), "not a mix"),
        (lambda lg, s: lg.reduce("median"), "no inputs"),
        (lambda lg, s: lg.reduce("median", [1, 2]), "observe"),
        (lambda lg, s: lg.reduce("stdev", s), "one sample"),
        (lambda lg, s: lg.reduce("average", s), "no op 'average'"),
        (lambda lg, s: lg.reduce("median", s, q=0.5), "no option 'q'"),
        (lambda lg, s: lg.reduce("quantile", s), "q: field required"),
        (lambda lg, s: lg.reduce("quantile", s, q=99), "0.99"),
        (lambda lg, s: lg.reduce("ratio", s, s), "reduce it first"),
        (lambda lg, s: lg.claim("c", s), "reduce it first"),
        (lambda lg, s: lg.claim("c", 1.5), "declare"),
        (lambda lg, s: lg.claim("c"), "either a result or a reason"),
        (lambda lg, s: lg.claim(" ", reason="r"), "blank"),
        (lambda lg, s: lg.claim("\udc80", reason="r"), "(?i)unicode"),
        (lambda lg, s: lg.discard(s, reason=""), "blank"),
        (lambda lg, s: lg.discard(lg.reduce("min", s), reason="r"), "only arithmetic"),
        (lambda lg, s: lg.declare("d", float("nan")), "NaN"),
        (lambda lg, s: lg.observe("u", [1], unit="/s"), "not a unit"),
        (lambda lg, s: lg.observe("u", [1], unit="s", source="guessed"), "source"),
        (
            lambda lg, s: lg.observe("u", [1], unit="s", checks=[Limit("max")]),
            "at_least or at_most",
        ),
        (lambda lg, s: lg.observe("u", [1], unit="s", conditions={"f": print}), "cannot be stored"),
    ],
)
def test_bad_requests_get_one_sentence(ledger, call, message):
    with pytest.raises(InputError, match=message) as error:
        call(ledger, ledger.observe("a", [1], unit="s"))
    assert "\n" not in str(error.value)
    assert audited(ledger) == {}


def test_a_handle_from_another_ledger_is_refused(ledger):
    with Ledger("other") as other:
        foreign = other.observe("x", [1], unit="s")
    with pytest.raises(InputError, match="not in this ledger"):
        ledger.reduce("median", foreign)
    with pytest.raises(InputError, match="closed"):
        other.reduce("median", foreign)


def test_an_exception_seals_and_is_marked(cli):
    with pytest.raises(KeyboardInterrupt), Ledger("ledger") as ledger:
        ledger.record("x", [1], unit="s")
        raise KeyboardInterrupt
    (seal,) = cli("log", "--json").json["seals"]
    assert (seal["root"], seal["aborted"], seal["series"]) == (ledger.root, True, ["x"])


def test_seals_stay_small(ledger):
    for _ in range(20):
        ledger.observe("x", np.zeros(limits.INLINE_SAMPLE_BYTES // 8), unit="s")
    ledger.claim("all", ledger.reduce("count", ledger.series("x")))
    assert audited(ledger)["all"].value == 20 * limits.INLINE_SAMPLE_BYTES // 8
    sizes = [file.stat().st_size for file in ledger.path.glob("seals/*/*")]
    assert len(sizes) == 2 and max(sizes) <= limits.SEAL_TARGET_BYTES


def test_the_environment_names_nobody(git, monkeypatch, tmp_path):
    monkeypatch.setenv("SECRET", "a-private-token")
    monkeypatch.setattr(socket, "gethostname", lambda: "a-private-host")
    monkeypatch.setenv("USER", "a-private-user")
    monkeypatch.setenv("LOGNAME", "a-private-user")
    assert getpass.getuser() == "a-private-user"
    Path("bench").mkdir()
    Path("bench/run.py").write_text("pass\n")
    git("init", "-b", "a-private-branch")
    git("add", ".")
    git("commit", "-m", "start")
    states = []
    for text in ("pass\n", "pass\n", "edited\n"):
        Path("bench/run.py").write_text(text)
        with Ledger("ledger") as ledger:
            ledger.observe(
                "x", [1], unit="s", attachments=[ledger.attach(tmp_path / "bench/run.py")]
            )
        forger = Forger.load(ledger.path)
        last = [node for node in forger.nodes.values() if node.get("name") == "x"][-1]
        environment, code = (forger.nodes[given] for given in last["inputs"])
        states.append(environment["facts"]["git"])
    commit = git("rev-parse", "HEAD")
    date = time.strftime("%FT%TZ", time.gmtime(int(git("show", "-s", "--format=%ct"))))
    assert states == [{"commit": commit, "dirty": d, "date": date} for d in (False, False, True)]
    assert environment["facts"].keys() == {
        "cpu",
        "os",
        "python",
        "libraries",
        "git",
        "command_line",
    }
    assert environment["facts"]["libraries"]["numpy"] == np.__version__
    assert code["name"] == "bench/run.py"
    published = b"".join(snapshot("ledger").values())
    assert b"a-private" not in published and bytes(tmp_path) not in published


def test_git_keeps_an_archive_whole(git, ledger):
    Path("notes.txt").write_text("two\nlines\n")
    ledger.claim("x", reason="why", attachments=[ledger.attach("notes.txt")])
    ledger.seal()
    git("init")
    git("-c", "core.autocrlf=true", "add", "ledger")
    git("commit", "-m", "measure")
    git("-c", "core.autocrlf=true", "clone", ".", "clone")
    assert not Path("clone/ledger/.work").exists()
    assert evidence.verify("clone/ledger").ok


@pytest.mark.parametrize(
    ("file", "spoil", "error", "message"),
    [
        ("root.json", lambda d: b"<<<<<<< HEAD\n" + d, UnreadableError, "conflict markers"),
        ("root.json", lambda d: d.replace(b": 1", b": 2"), UnreadableError, "newer format"),
        ("root.json", None, VerificationError, "has seals but no root.json"),
        ("seals/*/*", None, VerificationError, "missing"),
        ("seals/*/*", lambda d: d[:-1], VerificationError, "truncated"),
        ("seals/*/*", lambda d: LFS, UnreadableError, "git lfs pull"),
    ],
)
def test_a_damaged_ledger_is_not_built_on(ledger, file, spoil, error, message):
    ledger.record("x", [1], unit="s")
    ledger.close()
    (target,) = ledger.path.glob(file)
    target.write_bytes(spoil(target.read_bytes())) if spoil else target.unlink()
    before = snapshot("ledger")
    with pytest.raises(error, match=message):
        Ledger("ledger")
    assert snapshot("ledger") == before


def test_recording_reads_no_history(ledger):
    first = ledger.seal()
    ledger.record("x", [1], unit="s")
    ledger.close()
    (old,) = ledger.path.glob(f"seals/*/{first[7:]}.cbor")
    old.rename("elsewhere")
    with Ledger("ledger") as again:
        again.record("y", [1], unit="s")
    Path("elsewhere").rename(old)
    assert {"x/min", "y/min"} <= evidence.verify("ledger").claims.keys()


@pytest.mark.parametrize(
    ("folder", "kept"),
    [("/", "'…/b.py' '~'"), ("home", "'…/b.py' '~'"), ("home/user/p", "b.py '~'")],
)
def test_the_command_line_never_names_the_user(monkeypatch, tmp_path, folder, kept):
    home = tmp_path / "home/user"
    (home / "p").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path / folder)
    monkeypatch.setattr("sys.orig_argv", ["python", f"{home}/p/b.py", str(home)])
    assert environment.command_line() == f"python {kept}"
