import re
from pathlib import Path

import pytest

import evidence
from tests import forger
from tests.conformance import CASES, FOLDER
from tests.conftest import REPOSITORY
from tests.importers.examples import SCAN
from tests.measurement.conftest import blind, rig  # noqa: F401


def squeezed(out):
    return [" ".join(line.split()) for line in out.splitlines()]


@pytest.fixture
def recorded(ledger):
    ledger.record("io/read", [9, 10, 10, 11, 30], unit="ms")
    ledger.seal()
    ledger.record("sort", [2, 4, 8], unit="s", checks=[evidence.Limit("max", at_most=5)])
    ledger.claim("budget", ledger.declare("budget", 3, unit="s"))
    ledger.seal()
    return ledger


def test_a_benchmark_has_one_row(cli, recorded):
    assert squeezed(cli("show").out)[:7] == [
        "benchmark median spread samples commit result",
        "io/read 10 ms ±10.0 % 5 - not checked",
        "sort 4 s ±50.0 % 3 - outside its limit",
        "sort: outside its limit: series 'sort' failed its check: max at most 5",
        "",
        "claim value samples commit result",
        "budget 3 s - - declared",
    ]
    assert "sort" not in cli("show", "io").out and "io/read " in cli("show", "io/").out


def test_the_rest_comes_on_request(cli, recorded):
    every = squeezed(cli("show", "--all").out)
    names = cli("show", "--json").json["claims"]
    assert [line.split()[0] for line in every[1 : len(names) + 1]] == [*names]
    assert cli("show", "--all", "--json").out == cli("show", "--json").out
    one = cli("show", "io/read").out
    assert one.startswith("io/read/median = 10 ms") and "max 30 ms, mean 14 ms" in one
    assert "series io/read: 5 samples" in cli("show", "io/read", "--tree").out


def test_import_prints_the_same_rows(cli):
    imported, shown = (
        cli(*words).out for words in (["import", SCAN, "--commit", "ab" * 20], ["show"])
    )
    assert "hyperfine, 2 benchmarks" in imported
    assert imported.splitlines()[1:4] == shown.splitlines()[:3]
    assert squeezed(shown)[1] == "sleep 0.001 3.26 ms ±5.4 % 4 abababab imported"
    assert squeezed(cli("show", "abababab").out)[:3] == squeezed(shown)[:3]


def test_a_retired_name_is_out_of_the_way(cli, recorded):
    recorded.retire("sort", reason="replaced"), recorded.seal()
    out = cli("show").out
    assert "sort" not in out and "1 retired name, which --all lists" in out
    assert "sort/max - - - retired" in squeezed(cli("show", "--all").out)
    assert "replaced" in cli("show", "sort").out and "retires sort" in cli("log").out
    assert "sort/max" in cli("show", "--json").json["claims"]


def test_every_printed_id_can_be_shown(cli, git, ledger):
    git("init", "-q")
    git("commit", "-qm", "first", "--allow-empty")
    for value in (1, 2):
        with evidence.Ledger() as opened:
            opened.record("a", [value], unit="s")
    commands = (
        ["note", "words"], ["discard", "a", "--reason", "r"], ["log"], ["diff"], ["show"],
        ["show", "a"], ["show", "a", "--tree"], ["verify"],
    )  # fmt: skip
    printed = "".join(cli(*words).out for words in commands)
    ids = set(re.findall(r"(?:blake3:)?\b[0-9a-f]{8,}\b(?:\+dirty)?", printed))
    assert len(ids) > 10
    for one in ids:
        assert (cli("show", one).code, cli("show", one, "--json").code) == (0, 0), one


def test_an_id_shows_what_it_names_and_not_what_is_current(cli, recorded):
    old, root = recorded.lookup("io/read/median"), recorded.root
    recorded.record("io/read", [50], unit="ms"), recorded.seal()
    assert cli("show", old.id[7:19]).out.startswith("io/read/median = 10 ms")
    then = cli("show", root[:19], "--json").json
    assert (then["root"], then["claims"]["io/read/median"]["value"]) == (root, 10)
    assert "records sort, budget" in cli("show", root).out


def test_a_remark_on_every_row_comes_once(cli, ledger):
    for name in "abc":
        ledger.claim(
            f"{name}/median", ledger.reduce("quantile", ledger.observe(name, [1], unit="s"), q=0.9)
        )
    ledger.seal()
    said = [line for line in cli("show").out.splitlines() if "percentile" in line]
    assert said == ["All: 1 samples cannot support this percentile: it takes 30"]


@pytest.mark.parametrize("case", [name for name in CASES if CASES[name][-1].get("claims")])
def test_every_benchmark_of_any_archive_can_be_shown(cli, case):
    where = ("--ledger", FOLDER / case)
    listed = cli("show", "--json", *where)
    assert cli("show", *where).code == cli("show", "--all", *where).code == listed.code
    names = listed.json["claims"] if listed.out else ()
    for stem in {name.partition("/")[0] for name in names}:
        assert cli("show", stem, *where).out


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["show", "srot"], "sort"),
        (["show", "io/raed"], "io/read"),
        (["show", "sort/medain"], "sort/median"),
        (["discard", "srot", "--reason", "r"], "sort"),
        (["retire", "srot", "--reason", "r"], "sort"),
        (["rename", "srot", "new"], "sort"),
        (["trend", "srot"], "sort"),
        (["bisect", "--name", "srot"], "sort"),
        (["report", "srot"], "sort"),
        (["export", "--name", "srot"], "sort"),
        (["export", "samples", "--name", "srot"], "sort"),
        (["judge", "srot", "--figure", "1", "--spread", "1", "--by", "me"], "sort"),
        (["reproduce", "ledger", "--name", "srot", "--ledger", "mine"], "sort"),
        (["extract", "new", "--reason", "r", "--without", "srot"], "sort"),
        (["freeze", "c.toml", "--set", "a=sort/medain"], "sort/median"),
        (["render", "d.md"], "sort/median"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(cli, recorded, arguments, meant):
    Path("c.toml").write_text("a = 1\n")
    Path("d.md").write_text("<!-- evidence: sort/medain -->\n")
    ran = cli(*arguments)
    assert ran.code == 2 and f"did you mean {meant!r}" in ran.err


def test_a_note_on_a_mistyped_name_is_kept_with_a_warning(cli, recorded):
    ran = cli("note", "words", "--about", "srot")
    assert ran.code == 0 and "did you mean 'sort'" in ran.err
    assert cli("note", "words", "--about", "io/").err == ""


def test_a_row_does_not_hide_that_another_figure_fell(cli, recorded):
    assert "its other figures" not in cli("show").out
    cli("discard", "io/read/max", "--reason", "a hiccup")
    assert "io/read: some of its other figures cannot be cited" in cli("show").out
    assert "max 30 ms (withdrawn)" in cli("show", "io/read").out


def test_several_candidates_have_a_row_each_and_their_baseline_none(cli, rig, ledger):  # noqa: F811
    candidates = {"a": rig.work(2**-6), "b": rig.work(2**-8)}
    ledger.compare("x", rig.work(2**-7), candidates, timer=rig.timer, runs=16), ledger.seal()
    rows = [line.split() for line in cli("show").out.splitlines() if line.startswith("x/")]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("x/a", "+100.00", "slower"),
        ("x/b", "-50.00", "faster"),
    ]
    assert cli("show", "x/baseline").out.startswith("x/baseline/median = 7.812 ms")


def test_each_kind_of_result_has_its_row_and_its_words(cli):
    rows = squeezed(cli("show", "--ledger", REPOSITORY / "tests/released/0.1.0/ledger").out)
    assert {
        "cold 71 ms ±1.4 % 3 - withdrawn",
        "imported/summarised 250 ms ±20.0 % (sd) - - declared",
        "jitter-1 - 8 - baseline unsteady",
        "gemm consistent 4 - consistent",
        "shard/count 1 - - merge conflict",
    } <= set(rows)
    assert sum("two runs of the baseline differ: their ratio is" in row for row in rows) == 1


def test_a_claim_that_is_in_two_seals_is_one_attempt_in_every_view(cli):
    old, new = (forger.unmeasured("t", reason) for reason in ("no GPU", "no driver"))
    made = forger.Forger().seal("a", old=old).seal("b", "a", old=None).seal("c", "b", new=new)
    made.write("ledger")
    for options in ([], ["--tree"]):
        assert "1 other attempt," in cli("show", "t", *options).out


def test_a_long_name_is_found_by_a_pattern_and_suggested_for_a_part(cli, ledger):
    comma, size = (f"tests/bench/test_speed.py::test_{x}" for x in ("intcomma", "size"))
    ledger.record(comma, [1], unit="s"), ledger.record(size, [2], unit="s"), ledger.seal()
    for ending in ("", "/median"):
        assert cli("show", f"*test_intcomma{ending}") == cli("show", comma + ending)
    assert [*cli("show", "*/max", "--json").json["claims"]] == [f"{comma}/max", f"{size}/max"]
    for short in ("test_intcomma", "intcom", "test_intcoma", "*test_intcoma"):
        assert f"did you mean {comma!r}?" in cli("show", short).err
    for short in ("test_intcomma/median", "*test_intcoma/median", "*test_intcomma"):
        Path("d.md").write_text(f"It takes <!-- evidence: {short} -->.\n")
        assert f"did you mean '{comma}/median'" in cli("render", "d.md").err
