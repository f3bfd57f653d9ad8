import json
from pathlib import Path

import pytest

import evidence
from tests.conftest import shared, snapshot
from tests.importers.examples import SCAN, google, written

STEP = [10] * 8 + [13] * 4


def commit_id(number):
    return f"{number + 1:02x}" * 20


def data_js(values, suites=("Benchmark",), name="data.js", end=""):
    runs = [
        {
            "commit": {
                "id": commit_id(i),
                "timestamp": f"2021-06-{i + 1:02}T14:00:00+01:00",
                "author": {"email": "author@example.invalid"},
            },
            "date": 1_700_000_000_000 - i,  # measured in reverse
            "tool": "go",
            "benches": [{"name": "fib", "value": value, "unit": "ns/op\t 4.000 others"}],
        }
        for i, value in enumerate(values)
    ]
    content = json.dumps({"lastUpdate": 1, "entries": dict.fromkeys(suites, runs)}, indent=2)
    Path(name).write_text(f"window.BENCHMARK_DATA = {content}{end}")
    return name


def asv_tree(values, machines=("one",), samples=False):
    for machine in machines:
        Path("results", machine).mkdir(parents=True, exist_ok=True)
        for i, value in enumerate(values):
            content = {
                "commit_hash": commit_id(i),
                "date": 1_600_000_000_000 + 86_400_000 * i,
                "env_name": "virtualenv-py3.12",
                "params": {"machine": machine},
                "version": 2,
                "result_columns": ["result", "samples"],
                "results": {"a.time_x": [[value], [[value] * 3] if samples else None]},
            }
            Path("results", machine, f"{99 - i}.json").write_text(json.dumps(content))
    return "results"


@pytest.mark.parametrize("end", ["", ";\r\n"])
def test_a_data_js_gives_a_trend_and_one_claim(cli, end):
    ran = cli("import", data_js(STEP, end=end))
    assert "12 results of 12 commits" in ran.out and len(ran.out.splitlines()) < 5
    (trend,) = evidence.trend()
    assert (trend.unit, trend.order, trend.changes[0].commit) == ("s", "date", commit_id(8))
    (attempt,) = cli("show", "fib/value", "--json").json["attempts"]
    assert (attempt["value"], attempt["source"]) == (pytest.approx(13e-9), "declared")
    assert not any(b"example.invalid" in data for data in snapshot("ledger").values())


def test_its_original_is_kept_on_request_and_suites_are_kept_apart(cli):
    cli("import", data_js(STEP, suites=("a", "b")), "--keep-original")
    assert Path("data.js").read_bytes() in snapshot("ledger").values()
    assert sorted(trend.name for trend in evidence.trend()) == ["a/fib", "b/fib"]


def test_a_later_copy_adds_only_its_new_runs_and_revives_no_discard(cli):
    cli("import", data_js(STEP[:8]))
    cli("discard", "fib/value", "--reason", "hot")
    before = snapshot("ledger")
    assert "already imported" in cli("import", "data.js").out and snapshot("ledger") == before
    assert cli("import", data_js(STEP), "--json").json["files"][0]["results"] == 4
    (trend,) = evidence.trend()
    assert (len(trend.points), trend.left_out["discarded"]) == (11, 1)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "names"),
    [("a", "ab", ["b/fib", "fib"]), ("b", "ab", ["a/fib", "fib"]), ("ab", "a", ["a/fib", "b/fib"])],
)
def test_a_suite_keeps_its_names_when_others_come_or_go(cli, before, after, names, together):
    files = data_js(STEP[:8], before, "old.js"), data_js(STEP, after, "new.js")
    for some in [files] if together else zip(files):
        assert cli("import", *some).code == 0
    assert sorted(trend.name for trend in evidence.trend()) == names
    assert cli("trend", "--fail-if-slower", "5%").code == 3


def test_a_suite_keeps_the_names_of_an_import_that_did_not_record_it(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("evidence.importers.builder.mark_of", lambda _: "")
        cli("import", data_js(STEP[:8], "a"))
    cli("import", data_js(STEP, "ab"))
    assert {trend.name: len(trend.points) for trend in evidence.trend()} == {"fib": 12, "b/fib": 12}


def test_two_histories_never_share_a_trend(cli):
    linux, mac = data_js(STEP, name="linux.js"), data_js([5] * 12, name="mac.js")
    assert "--prefix" in cli("import", linux, mac).err
    cli("import", linux), cli("import", data_js([5] * 12, ["Mac"]))
    assert sorted(trend.name for trend in evidence.trend()) == ["Mac/fib", "fib"]


def test_two_builds_of_one_commit_are_refused(cli):
    files = [
        written(google(library_build_type=build), f"{build}.json") for build in ("debug", "release")
    ]
    assert "different builds" in cli("import", *files, "--history", "--commit", commit_id(0)).err


def test_the_history_as_plain_json_is_the_same(cli):
    script = Path(data_js(STEP)).read_text()
    assert "12 results" in cli("import", written(script.partition("=")[2].encode())).out
    assert "already imported" in cli("import", "data.js").out


def test_a_machine_keeps_its_name_when_only_it_has_new_results(cli):
    cli("import", asv_tree([1, 1], machines=("one",)))
    cli("import", asv_tree([1, 1], machines=("two",)))
    cli("import", asv_tree([1, 1, 2], machines=("two",)))
    cli("import", asv_tree([1, 1, 3, 3], machines=("one",)))
    values = {name: claim.value for name, claim in evidence.verify().claims.items()}
    assert values.pop("a.time_x/median") == 3 and list(values.values()) == [2]


def test_a_data_js_that_was_cut_short_is_refused(cli):
    Path("data.js").write_text(Path(data_js(STEP)).read_text()[:-30])
    ran = cli("import", "data.js")
    assert ran.code == 2 and "data.js" in ran.err and not Path("ledger").exists()


@pytest.mark.parametrize("samples", [False, True])
def test_an_asv_tree_replaces_no_newer_figure(cli, commit, samples):
    commit()
    with evidence.Ledger() as ledger:
        ledger.record("a.time_x", [99], unit="s")
    cli("import", asv_tree(STEP, samples=samples))
    assert [one["value"] for one in cli("show", "a.time_x/median", "--json").json["attempts"]] == [
        99
    ]
    assert sorted(len(trend.points) for trend in evidence.trend()) == [1, 12]


def test_machines_of_one_tree_have_their_own_trends_and_claims(cli):
    cli("import", asv_tree(STEP, machines=("first-host", "second-host")), "--no-original")
    trends, claims = evidence.trend(), evidence.verify().claims
    assert [(trend.name, len(trend.changes)) for trend in trends] == [("a.time_x", 1)] * 2
    assert {f"a.time_x [{trend.machine}]/median" for trend in trends} == claims.keys()
    assert not any(b"-host" in data for data in snapshot("ledger").values())


def test_a_plain_import_takes_a_commit_and_supersedes(cli, commit):
    old, new = commit(), commit()
    for value, options in ((2, ["--commit", "HEAD"]), (1, ["--commit", "HEAD~"])):
        cli("import", written([{"name": "x", "unit": "s", "value": value}]), *options)
    assert evidence.verify().claims["x/value"].value == 1
    assert [(p.commit, p.value) for p in evidence.trend()[0].points] == [(old, 1), (new, 2)]
    assert "--commit" in cli("import", SCAN, "--history").err


def test_a_file_is_known_by_its_hash_and_again_carries_its_discards(cli, commit):
    commit()
    name = next(
        n for n in cli("import", SCAN, "--json").json["files"][0]["claims"] if "median" in n
    )
    cli("discard", name.removesuffix("/median"), "--reason", "hot")
    before = snapshot("ledger")
    (known,) = cli("import", SCAN, "--commit", "HEAD", "--no-original", "--json").json["files"]
    assert (known["new"], known["claims"][name]["standing"]) == (False, "withdrawn")
    assert snapshot("ledger") == before
    (anew,) = cli("import", SCAN, "--commit", "HEAD", "--again", "--json").json["files"]
    assert anew["new"] and anew["claims"][name]["id"] != known["claims"][name]["id"]
    assert "hot" in evidence.verify().claims[name].reason
    assert cli("import", SCAN, "--prefix", "other", "--json").json["files"][0]["new"]


def test_an_import_of_the_first_release_is_known(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("evidence.importers.duplicates.Original.mark", lambda *_: None)
        cli("import", SCAN, "--keep-original")
    assert not cli("import", SCAN, "--commit", commit_id(0), "--json").json["files"][0]["new"]
    assert cli("import", SCAN, "--prefix", "other", "--json").json["files"][0]["new"]


@pytest.mark.parametrize(("name", "results"), [("gab", 4181), ("congee", 707)])
def test_real_histories(name, results):
    (imported,) = evidence.import_results("ledger", shared(f"histories/{name}.data.js.gz"))
    trends = evidence.trend()
    assert imported.results == sum(p.runs for trend in trends for p in trend.points) == results
    assert evidence.verify().ok and len(imported.claims) == len({trend.name for trend in trends})
