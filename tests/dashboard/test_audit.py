"""The page audits itself, says how far that went, and turns red when it has been changed."""

import gzip
import random
import re
import shutil
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import evidence
from tests.conformance import FOLDER, totals
from tests.conformance.suites import LISTING
from tests.conformance.valid import policy
from tests.conftest import REPOSITORY, shared
from tests.dashboard.conftest import column, edit, edit_evidence, outcome
from tests.forger import Forger, claim, facts, reduction, series
from tests.importers.examples import DATA
from tests.ledger.read.serving import zipped
from tests.released import stored_runs

SAMPLE, FORGED = struct.pack("<d", 12.25), struct.pack("<d", 12.0)


def alarm(page):
    assert outcome(page) == "failed"
    return page.inner_text("#alarm")


def give(page, file):
    page.set_input_files("#file", file)
    return outcome(page)


def test_a_page_says_that_it_is_auditing_until_it_has_an_answer(small, visit):
    evidence.report("page.html")
    page = visit()
    page.add_init_script("Worker.prototype.postMessage = () => {}")
    page.reload()
    assert page.inner_text("#status").startswith("Auditing in this browser")


def test_a_whole_archive_is_audited_without_a_request(small, visit):
    evidence.report("page.html")
    page, asked = visit(), []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    assert outcome(page) == "ok" and "all 12 figures" in page.inner_text("#status")
    assert column(page, ".value") == ["905 µs", "16.25 ms"] and not page.inner_text("#alarm")
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [page.url]


def test_the_page_and_the_browser_take_the_same_intervals_across_processes(ledger, visit):
    times = [process + step for process in range(10, 70, 10) for step in (0, 1, 3, 4)]
    ledger.record("one", times, unit="s")
    ledger.record("six", times, unit="s", by_process=[4] * 6)
    ledger.record("three", times, unit="s", by_process=[8] * 3)
    evidence.import_results(ledger, DATA / "hyperfine-1.15-scan.json", prefix="z")
    evidence.import_results(ledger, DATA / "pyperf-2.11.json", prefix="z")
    evidence.import_results(ledger, shared("results/go-bench/benchstat-old.txt"), prefix="z")
    evidence.report("page.html", ledger=ledger)
    page = visit()
    assert outcome(page) == "ok"
    assert column(page, ".interval")[:3] == ["spread ±40.5 %", "12 s to 62 s", "spread ±40.5 %"]


def test_a_large_archive_has_its_current_figures_recomputed(small, too_large, visit):
    evidence.report("page.html")
    page = visit(fragment="view=audit")
    assert outcome(page) == "partial"
    assert "all 12 figures, but not their history" in page.inner_text("#status")
    assert "trends and the earlier attempts" in page.inner_text("#view")
    page.fill("#root", small.root)
    assert "only a whole" in page.inner_text("#root-answer") and outcome(page) == "partial"


def test_samples_that_do_not_fit_are_named_and_sketched(ledger, visit):
    ledger.record("huge", np.linspace(1, 2, 500_000), unit="s")
    ledger.record("tiny", [1, 2], unit="s")
    evidence.report("page.html", ledger=ledger)
    page = visit(fragment="view=audit")
    assert Path("page.html").stat().st_size < 500_000 and outcome(page) == "partial"
    assert re.search("6 figures, such as huge/.*too large", page.inner_text("#view"))
    expect(visit(fragment="benchmark=huge").locator("#view")).to_contain_text("One sample in every")


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_changed_sample_names_its_claims(small, visit, request, is_whole):
    is_whole or request.getfixturevalue("too_large")
    evidence.report("page.html")
    edit_evidence(SAMPLE, FORGED)
    page = visit()
    assert "sort/median" in alarm(page) and "parse" not in alarm(page)
    assert column(page, ".standing")[1] == "fails the audit"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (">16.25 ms<", ">16.24 ms<", "value"),
        (">16.25 ms<", ">16.25 µs<", "value"),
        ("16.25", "11.25", "value"),
        ('"value":16.25', '"value":16.250000001', "value"),
        ("13.25 ms to", "15.25 ms to", "interval"),
        ("13.25", "15.25", "interval"),
        ('"standing":"unchecked"', '"standing":"open"', "standing"),
        ('unchecked">', 'unchecked">fine and ', "standing"),
        ('"samples":9', '"samples":900', "samples"),
        (">-33.7 %", ">-63.7 %", "change"),
        ("[24.5,", "[44.5,", "trend"),
        ('"name":"sort",', '"name":"parse",', "another name"),
        ('"name":"sort/max"', '"name":"sort/most"', "leaves it out"),
    ],
)
def test_a_changed_figure_names_its_claim(small, visit, old, new, said):
    evidence.report("page.html")
    edit(old, new)
    page = visit()
    assert re.search(f"sort/\\w+: .*{said}", alarm(page))
    assert column(page, ".value")[1] == "16.25 ms", "the table must show what the audit found"


@pytest.mark.parametrize("old", ['"rows":[', '"claims":[', "root.json "])
def test_a_page_that_is_damaged_is_never_ok(small, visit, old):
    evidence.report("page.html")
    edit(old, f"x{old}" if old.startswith("root") else old.replace('":', 'x":'))
    assert alarm(visit())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("slower, over the limit", "within the limit"),
        ("limit of 5 %", "limit of 45 %"),
        ('"outcome":"failed"', '"outcome":"passed"'),
        ("+50.00 %", "+5.00 %"),
    ],
)
def test_a_changed_verdict_names_its_comparison(ledger, rig, visit, old, new):
    rig.compare(ledger, 1.5, "change", runs=10, fail_if_slower=0.05)
    evidence.report("page.html", ledger=ledger)
    edit(old, new)
    page = visit()
    assert "change/ratio" in alarm(page)
    assert column(page, ".change") == ["+50.00 % (+50.00 to +50.00)"]


def test_a_page_without_results_gets_those_of_the_audit_and_is_never_ok(ledger, rig, visit):
    rig.compare(ledger, 1.5, "change", runs=10, fail_if_slower=0.05)
    evidence.report("page.html", ledger=ledger)
    edit('"result":', '"gone":')
    page = visit()
    assert outcome(page) == "partial"
    assert column(page, ".standing") == ["slower, over the limit of 5 %"]


def test_every_kind_of_run_passes_the_audit_and_says_its_result(visit):
    stored_runs.unpack(".")
    made = evidence.report("page.html")
    page = visit()
    assert (outcome(page), page.inner_text("#alarm")) == ("partial", "")  # for its witnesses
    shown = dict(zip(column(page, "th a"), column(page, ".standing"), strict=True))
    for run in (one for one in made.runs if one.kind in ("suite", "measurement", "import")):
        assert run.retired or shown[run.name] == run.result

    edit("1 over the limit, 2 within", "3 within")
    edit("failed: 1 failing, 1 changed", "failed: 1 changed")
    edit("2 faster", "2 equivalent")
    edit('"result":"too noisy"', '"result":"checks passed"')
    said = alarm(visit())
    for name in ("pr-slower/ratio", "pr-mixed/ratio", "cases/ratio", "noisy/median"):
        assert f"{name}: The page gives its result" in said


def test_the_page_of_a_pull_request_passes_its_audit(git, cli, visit):
    git("init", "-q")
    Path(".gitignore").write_text("ledger/\n__pycache__/\n")
    Path("test_x.py").write_text(
        "import lib\n"
        "def test_a(benchmark): benchmark(lib.a)\n"
        "def test_b(benchmark): benchmark(sum, range(900))\n"
    )
    for size in (1000, 10000):
        Path("lib.py").write_text(f"def a(): return sum(range({size}))\n")
        git("add", ".")
        git("commit", "-qm", "Change")
    line = "compare --pytest test_x.py --rev HEAD~ --rev HEAD --name pr --fail-if-slower 100%"
    assert cli(*line.split()).code == 3
    made = evidence.report("page.html", "r.md")
    (suite,) = made.runs
    assert made.headlines == (f"pr: {suite.answer}",) and "test_x.py::test_a" in made.answer
    assert not re.search("no clear change|gate has passed", Path("r.md").read_text())
    page = visit()
    assert (outcome(page), page.inner_text("#alarm")) == ("ok", "")


def test_the_page_of_several_cases_passes_its_audit(ledger, rig, visit):
    old, new = (lambda _: rig.work(1)()), (lambda cost: rig.work(cost)())
    options = {"timer": rig.timer, "runs": 20, "fail_if_slower": 0.05}
    ledger.compare_cases("cases", old, new, {"a": 1, "b": 4}, **options)
    evidence.report("page.html", ledger=ledger)
    page = visit()
    assert (outcome(page), page.inner_text("#alarm")) == ("ok", "")
    assert dict(zip(column(page, "th a"), column(page, ".standing"), strict=True)) == {
        "cases": "failed: 1 over the limit, 1 within the limit",
        "cases/a": "within the limit of 5 %",
        "cases/b": "slower, over the limit of 5 %",
    }


def test_an_alarm_that_is_not_sure_and_an_unfinished_benchmark_are_undecided(visit):
    """Among so many comparisons, eight rounds give no sure interval."""
    rule = totals.RULE | {"among": 2**20}
    statuses = {"p": "compared", "q": "unfinished"}
    listed = [{"benchmark": name, "status": how, "why": ""} for name, how in statuses.items()]
    results = {
        "pr/p/ratio": reduction("totals", 2.0, "b", part="ratio"),
        "pr/p/verdict": reduction("totals_verdict", "inconclusive", "b"),
        "pr/p/gate": reduction("totals_gate", "undecided", "b"),
        "pr/ratio": reduction("totals_suite", 2.0, "b", part="ratio"),
        "pr/verdict": reduction("totals_suite_verdict", "inconclusive", "b"),
        "pr/gate": reduction("totals_suite_gate", "undecided", "listing", "b"),
    }
    claims = {}
    for name, node in results.items():
        supports = [] if name.startswith("pr/p/") else ["listing"]
        claims[f"{name} claim"] = claim(name, node["value"], 8, name, *supports, unit="")
    Forger().seal(
        "only",
        rounds=facts("rounds", {}),
        method=facts("method", {"benchmark": "p"}),
        listing=facts("suite", LISTING | {"benchmarks": listed}),
        policy=policy(totals_control=rule),
        a=series("a", [1.0] * 8, "rounds"),
        b=series("b", [2.0] * 8, "rounds", "method", "policy", "a"),
        control=reduction("totals_control", True, "b", **rule),
        **results,
        **claims,
    ).write("ledger")
    evidence.report("page.html")
    page = visit()
    assert (outcome(page), page.inner_text("#alarm")) == ("ok", "")
    assert dict(zip(column(page, "th a"), column(page, ".standing"), strict=True)) == {
        "pr": "undecided: 1 unfinished, 1 undecided",
        "pr/p": "undecided at the limit of 2 %",
    }

    edit("undecided at the limit", "slower, over the limit")
    edit("1 unfinished, 1 undecided", "1 undecided")
    said = alarm(visit())
    for name in ("pr/ratio", "pr/p/ratio"):
        assert f"{name}: The page gives its result" in said


def test_a_trend_that_was_not_checked_is_never_ok(small, visit):
    evidence.report("page.html")
    edit('"behind":', '"gone":')
    assert outcome(visit()) == "partial"


def test_a_witness_is_shown_but_not_checked(ledger, visit):
    a = np.random.default_rng(0).normal(size=(8, 8))
    evidence.witness.matmul(ledger, "gemm", a, a, a @ a)
    evidence.witness.matmul(ledger, "broken", a, a, a @ a + 1, repair=False)
    ledger.record("plain", [1, 2], unit="s")
    evidence.report("page.html", ledger=ledger)
    page = visit(fragment="view=witnesses")
    assert outcome(page) == "partial" and "6 of 10 figures" in page.inner_text("#status")
    lines = page.locator("#view tbody tr").all_inner_texts()
    assert "wrong" in lines[0] and "consistent" in lines[1] and "not audited here" in lines[1]
    edit('"value":"wrong"', '"value":"consistent"')
    assert "broken/verdict" in alarm(visit())


def test_a_root_is_held_against_the_history(small, visit):
    with evidence.Ledger() as ledger:
        ledger.record("later", [1], unit="s")
    evidence.report("page.html")
    page = visit(fragment="view=audit")
    for root, said, then in [
        (f" root {ledger.root.upper()}\t", "exactly", "ok"),
        (small.root.removeprefix("blake3:"), "grew from", "ok"),
        (small.root[:19], "not a whole root", "ok"),
        ("blake3:" + "0" * 64, "not in the history", "failed"),
    ]:
        page.fill("#root", root)
        assert said in page.inner_text("#root-answer") and outcome(page) == then
    page.click("text=Benchmarks")
    expect(page.locator(".benchmarks")).to_be_visible()
    assert "not in the history" in alarm(page)


def test_a_site_is_audited_whole_from_beside_its_page(small, too_large, visit, served, cli):
    assert cli("report", "--site", "site").code == 0
    assert outcome(visit(f"{served}/site/")) == "ok"
    from_disk = visit("site/index.html", "view=audit")
    assert outcome(from_disk) == "partial" and "web server" in from_disk.inner_text("#view")
    shutil.copy("site/index.html", "alone.html")
    assert outcome(visit(f"{served}/alone.html")) == "partial"

    old = struct.pack("<d", 20.5)
    (seal,) = (file for file in Path("site").glob("seals/*/*") if old in file.read_bytes())
    seal.write_bytes(seal.read_bytes().replace(old, FORGED))
    assert "sort/median" in alarm(visit(f"{served}/site/"))
    seal.unlink()
    assert seal.name in alarm(visit(f"{served}/site/"))


def test_a_site_that_also_holds_its_archive_checks_both(small, visit, served):
    evidence.report(site="site")
    assert outcome(visit("site/index.html")) == "ok"
    with evidence.Ledger("site") as beside:  # as a browser finds it that has kept an older page
        beside.record("sort", [1], unit="ms")
    page = visit(f"{served}/site/", "view=audit")
    assert outcome(page) == "ok" and "reload the page" in page.inner_text("#view")
    with evidence.Ledger("other") as other:
        other.record("sort", [1], unit="ms")
    shutil.copytree("other", "site", dirs_exist_ok=True)
    assert "sort/median" in alarm(visit(f"{served}/site/"))


def test_a_bundle_gets_the_rows_that_its_page_has(visit, cli):
    shutil.copytree(REPOSITORY / "tests/released/0.1.0/ledger", "ledger")
    with evidence.Ledger() as ledger:
        ledger.retire("short", reason="it was")
    evidence.report("page.html")
    assert cli("report", "--viewer").code == 0
    page, viewer = visit(), visit("viewer.html", wait=False)
    assert give(viewer, zipped("ledger")) == "partial"
    assert sorted(column(viewer, "th")) == sorted(column(page, "th"))
    for cell in (".change", ".standing"):
        said = [
            one.locator(f"tr:has(.failed.open) {cell}").all_inner_texts() for one in (viewer, page)
        ]
        assert said[0] == said[1] != []


def test_the_viewer_audits_what_it_is_given(small, rig, visit, cli):
    with evidence.Ledger() as ledger:
        rig.compare(ledger, 1.5, "change", runs=10)
    assert cli("report", "--viewer").code == 0 and "16.25" not in Path("viewer.html").read_text()
    evidence.bundle("bundle.zip")
    page = visit("viewer.html", wait=False)
    assert page.get_attribute("html", "data-audit") is None
    assert "change its script too" in page.inner_text("footer")
    assert give(page, "bundle.zip") == "ok"
    assert column(page, ".value") == ["1.5", "905 µs", "16.25 ms"]
    assert column(page, ".change") == ["+50.00 % (+50.00 to +50.00)", "", ""]
    assert column(page, ".standing")[0] == "slower"

    # A forger's page says that it is fine, and the viewer does not run its script.
    evidence.report("page.html")
    edit("16.25", "11.25")
    edit("<script>", "<script>top.hijacked = true;")
    page.click("#views >> text=Audit")
    assert give(page, "page.html") == "failed" and "sort/median" in alarm(page)
    assert page.evaluate("window.hijacked") is None
    for name, said in (("notes.html", "holds no evidence"), ("notes.zip", "zip")):
        Path(name).write_text("hello")
        assert give(page, name) == "failed" and said in alarm(page)


def test_a_dropped_bundle_completes_a_partial_audit(small, too_large, visit):
    evidence.report("page.html")
    evidence.bundle("bundle.zip")
    page = visit()
    dropped = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "bundle.zip"));
            return transfer;
        }""",
        list(Path("bundle.zip").read_bytes()),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    assert outcome(page) == "ok" and "-33.7 %" in column(page, ".change")[1]

    for seal in Path("ledger").glob("seals/*/*"):
        seal.write_bytes(seal.read_bytes().replace(SAMPLE, FORGED))
    page.click("#views >> text=Audit")
    assert give(page, zipped("ledger")) == "failed" and "sort/median" in alarm(page)


@pytest.mark.parametrize("is_whole", [True, False])
def test_no_honest_figure_raises_an_alarm(ledger, rig, visit, request, is_whole):
    """Both languages round, scale and rank in their own way, and must come to the same."""
    is_whole or request.getfixturevalue("too_large")
    draw = random.Random(0)
    units = ["", "s", "us", "min", "KiB", "bits/s", "J", "GFLOP/s", "1/s", "%", "a to b", "ms^2"]
    ties = [0.0, 999.96, 999.94, 1.0625, 12345.5, 0.00012345, 1e15, 1.7e308, 5e-324, -2.5e-7]
    for count in range(1, 121):
        size = 10 ** draw.uniform(-12, 18)
        samples = [draw.gauss(size, size / 3) for _ in range(count)]
        ledger.record(f"n{count}", samples, unit=draw.choice(units))
    for number, (value, unit) in enumerate((x, unit) for x in ties for unit in units):
        ledger.claim(f"tie{number}", ledger.declare(f"tie{number}", value, unit=unit))
    for unit in ("ms", "us"):
        ledger.seal()
        ledger.record("moved", [1500, 1700], unit=unit)
    rig.compare(ledger, 1.1, "compared", runs=12)
    rig.compare(ledger, 1.1, "too short", runs=2)
    evidence.report("page.html", ledger=ledger)
    page = visit()
    assert not page.inner_text("#alarm") and outcome(page) == ("ok" if is_whole else "partial")


def test_every_tenth_conformance_archive_and_each_release_gets_the_audits_answer(visit, cli):
    folders = sorted(file.parent for file in FOLDER.glob("*/expected.json"))[::10]
    assert cli("report", "--viewer").code == 0
    page = visit("viewer.html", "view=audit", wait=False)
    for folder in [*folders, *REPOSITORY.glob("tests/released/*/ledger")]:
        audit = evidence.report("page.html", ledger=folder).audit
        give(page, "page.html")
        allowed = {0: ("ok", "partial"), 1: ("failed",), 2: ("partial", "failed")}
        assert outcome(page) in allowed[audit.exit_code], (folder, page.inner_text("#alarm"))


@pytest.mark.parametrize("name", ["congee", "gab", "msal", "pyo3", "vpype", "django-asv"])
def test_a_real_history(name, cli, visit, served):
    if name == "django-asv":
        with tarfile.open(shared(f"histories/{name}.tar.gz")) as archive:
            archive.extractall("asv", filter="data")
        source = next(Path("asv").rglob("benchmarks.json")).parent
    else:
        source = Path("data.js")
        source.write_bytes(gzip.decompress(shared(f"histories/{name}.data.js.gz").read_bytes()))
    assert cli("import", source).code == 0
    evidence.report(site="site")
    assert Path("site/index.html").stat().st_size < 5_000_000
    page = visit(f"{served}/site/", viewport={"width": 375, "height": 700})
    assert (outcome(page), page.inner_text("#alarm")) == ("ok", "")
    assert page.locator(".benchmarks tbody tr").first.bounding_box()["y"] < 600
    page.click(".benchmarks tbody tr:has(svg) a")
    expect(page.locator("#trend-0 canvas")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
