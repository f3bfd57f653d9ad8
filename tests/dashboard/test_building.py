"""Writing pages, sites and receipts. None of this needs a browser."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import evidence
from evidence.ledger.read import access
from evidence.system import limits
from tests.conftest import REPOSITORY, snapshot
from tests.dashboard.script import examined, rows_of
from tests.released import stored_runs


def statement(file="page.html"):
    return json.loads(re.search('id="statement">(.*?)</script>', Path(file).read_text())[1])


def test_the_shipped_script_is_what_its_source_builds(tmp_path):
    if not (shutil.which("node") and (REPOSITORY / "node_modules").exists()):
        pytest.skip("node is not installed")
    subprocess.run(["node", "dashboard/build.mjs", tmp_path], cwd=REPOSITORY, check=True)
    built = snapshot(REPOSITORY / "evidence/reports/built")
    assert built == snapshot(tmp_path), "run `make page`"
    assert not re.search(rb"(?i)</script|</style|<!--", b"".join(built.values()))


def test_an_archive_of_three_megabytes_is_in_the_page(ledger):
    draw = random.Random(0)
    for number in range(50):
        ledger.record(f"b{number}", [draw.random() for _ in range(7400)], unit="s")
    evidence.report("page.html", ledger=ledger)
    assert sum(map(len, snapshot("ledger").values())) > 3_000_000
    assert statement()["whole"] and Path("page.html").stat().st_size < 5_000_000


def test_a_long_history_is_thinned_but_keeps_its_changes_and_its_newest_points(cli, too_large):
    draw, names = random.Random(0), [f"b{n}" for n in range(50)]
    entries = [
        {
            "commit": {"id": f"{draw.getrandbits(160):040x}"},
            "date": 1_600_000_000_000 + 3_600_000 * run,
            "benches": [
                {"name": name, "unit": "ms", "value": draw.gauss(20 if run > 332 else 10, 0.1)}
                for name in (names if run > 1990 else names[:1])
            ],
        }
        for run in range(2000)
    ]
    Path("data.js").write_text(f"window.BENCHMARK_DATA = {json.dumps({'entries': {'s': entries}})}")
    assert cli("import", "data.js").code == 0
    evidence.report("page.html")
    history = rows_of(examined())["b0"]["past"]["histories"][0]
    assert history["total"] == 2000 > len(history["at"]) and history["marks"][0]["at"] == 333
    assert {332, 333, *range(1900, 2000)} <= set(history["at"])


def test_a_page_gives_up_detail_to_stay_under_its_limit(runs, monkeypatch):
    runs([10] * 70)
    evidence.report("page.html")
    limit = Path("page.html").stat().st_size - 1
    monkeypatch.setattr("evidence.reports.markup.PAGE_BYTES", limit - 100_000)
    evidence.report("page.html")
    assert Path("page.html").stat().st_size < limit - 100_000 and not statement()["whole"]


def test_a_receipt_groups_like_findings_and_fits_in_a_comment(ledger):
    for number in range(400):
        name = f"{number}/{'é' * 600}"
        ledger.record(name, [2, 3], unit="s", checks=[evidence.Limit("max", at_most=1)])
    made = evidence.report("r.md", ledger=ledger)
    text = Path("r.md").read_text()
    assert text.startswith("# 400 runs have no result") and len(made.headlines) == 400
    assert len(text.encode()) <= limits.RECEIPT_BYTES and re.search(r"3\d\d more like these", text)


def test_load_that_a_comparison_copes_with_is_not_the_headline(ledger, rig, neighbour):
    neighbour(0.9)
    found = rig.compare(ledger, 1.5, "change", runs=10, fail_if_slower=0.05)
    made = evidence.report("r.md", ledger=ledger)
    assert found.outcome == "failed" and made.headlines == (f"change: {found.answer}",)
    text = Path("r.md").read_text()
    assert "other programs used 90 % of the CPU" in text and "evidence compare" not in text


def test_earlier_runs_that_were_noisy_are_told_in_plain_words(ledger, rig, neighbour):
    for load in (0.7, 0.0):
        neighbour(load)
        for name in ("a", "b"):
            rig.measure(ledger, name, runs=5)
        ledger.seal()
    made = evidence.report("r.md", ledger=ledger)
    text = Path("r.md").read_text()
    assert made.summary.endswith("in 2 benchmarks, and the latest runs passed their checks")
    assert "2 of 2 results were measured more than once. Of the earlier attempts, 2 failed" in text
    assert "- a: failed a check: load from other programs was 70 % (limit 10 %)." in text
    assert "on the run before, which failed a check" in text and "refused" not in text


def test_the_json_says_what_the_runs_say(cli):
    stored_runs.unpack(".")
    runs = access.sound("ledger").runs()
    said = cli("report", "-o", "page.html", "--json").json
    assert said["runs"] == [run.summary() for run in runs if not run.retired]
    for outcome in ("failed", "void", "undecided"):  # the worst first
        some = {f"{r.name}: {r.answer}" for r in runs if r.outcome == outcome and not r.retired}
        assert some and set(said["headlines"][: len(some)]) == some
        del said["headlines"][: len(some)]


def test_a_discarded_run_counts_once(cli, ledger, rig):
    rig.compare(ledger, 1.5, "pair", runs=10)
    ledger.seal()
    assert cli("run", "true", "--name", "one", "-r", "3", "--max-load", "100%").code == 0
    for name in ("one", "pair/baseline", "pair/candidate"):
        assert (
            cli("discard", name, *(["--run"] if name == "one" else []), "--reason", "hot").code == 0
        )
    evidence.report("r.md")
    text = Path("r.md").read_text()
    assert "the author withdrew 2." in text
    assert sorted(re.findall(r"- (\S+): withdrawn", text)) == ["one", "pair"]


def test_a_change_on_the_run_before_is_only_given_for_the_value_beside_it(small):
    with evidence.Ledger() as ledger:
        ledger.discard(ledger.record("sort", [99], unit="ms").series, reason="a backup ran")
    evidence.report("page.html")
    assert [row["past"]["shift"] for row in rows_of(examined()).values()] == [None, None]


def test_a_report_on_one_name_holds_nothing_of_the_others(small):
    evidence.report("page.html", name="parse")
    assert not statement()["whole"] and "sort/" not in Path("page.html").read_text()


def test_a_site_is_the_whole_archive_and_can_be_written_again(small, cli):
    Path("site").mkdir()
    Path("site/CNAME").write_text("mine")
    assert cli("report", "--site", "site", "--json").json["files"] == ["site/index.html"]
    assert evidence.verify("site").root == small.root and not Path("site/.work").exists()
    assert not Path("report.html").exists()
    with evidence.Ledger("other") as other:
        other.record("x", [1], unit="s")
    evidence.report(site="site", ledger="other")
    audit = evidence.verify("site")
    assert (audit.root, audit.findings) == (other.root, ()) and Path("site/CNAME").exists()


@pytest.mark.parametrize("folder", ["ledger", "ledger/site", "docs", "other", "file"])
def test_a_site_overwrites_nothing_that_is_not_its_own(small, cli, folder):
    Path("docs").mkdir()
    Path("docs/index.html").write_text("mine")
    Path("file").write_text("mine")
    shutil.copytree("ledger", "other", ignore=shutil.ignore_patterns(".work"))
    before = snapshot(".")
    ran = cli("report", "--site", folder)
    assert ran.code == 2 and folder in ran.err and snapshot(".") == before


@pytest.mark.parametrize(
    ("origin", "given", "linked"),
    [
        ("git@github.com:a/b.git", None, "https://github.com/a/b"),
        ("https://git.internal.example/a/b", None, None),
        ("git@github.com:a/b.git", "https://example.org/c/d/", "https://example.org/c/d"),
    ],
)
def test_commits_link_only_to_a_public_or_a_given_host(runs, git, origin, given, linked):
    git("remote", "add", "origin", origin)
    runs([1, 2])
    evidence.report("page.html", repository=given)
    assert statement()["repository"] == linked


@pytest.mark.parametrize(
    "arguments",
    [
        "--repository javascript:x",
        "--viewer sort",
        "sort --site s",
        "--viewer --site s",
        "--viewer -o v.md",
    ],
)
def test_options_that_make_no_sense_write_nothing(small, cli, arguments):
    assert cli("report", *arguments.split()).code == 2
    assert [path.name for path in Path().iterdir()] == ["ledger"]
