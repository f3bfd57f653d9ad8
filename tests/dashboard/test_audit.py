"""The page audits itself, says how far that went, and audits the files that it is given."""

import gzip
import os
import re
import shutil
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import evidence
from tests.conftest import shared
from tests.dashboard.conftest import column, edit, edit_evidence, outcome
from tests.dashboard.script import assert_agrees, examined
from tests.ledger.read.serving import zipped

SAMPLE, FORGED = struct.pack("<d", 12.25), struct.pack("<d", 12.0)


def alarm(page):
    assert outcome(page) == "failed"
    return page.inner_text("#alarm")


def give(page, file):
    page.set_input_files("#file", file)
    return outcome(page)


def refusal(page, file):
    page.set_input_files("#file", file)
    expect(page.locator("#refusal")).to_contain_text(file)
    assert page.get_attribute("html", "data-audit") is None and not page.inner_text("#alarm")
    return page.inner_text("#refusal")


def drop(page, file):
    dropped = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [file, list(Path(file).read_bytes())],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    return outcome(page)


def test_a_page_is_unchecked_until_its_audit_ends_and_if_it_is_cut_short(small, visit):
    evidence.report("page.html")
    page = visit()
    assert "Unchecked" not in page.inner_text("body")
    page.add_init_script("Worker.prototype.postMessage = () => {}")
    page.reload()
    assert page.inner_text("#status").startswith("Auditing in this browser")
    assert page.inner_text("main").startswith("Unchecked") and "16.25 ms" in page.inner_text("main")
    text = Path("page.html").read_text()
    Path("page.html").write_text(text[: text.index('id="files"') + 100])
    page.reload()
    assert re.match("Unchecked.*cut short", page.inner_text("body"))
    assert examined() == {"error": "was cut short, so nothing in it can be checked"}


def test_a_whole_archive_is_audited_without_a_request(small, visit):
    evidence.report("page.html")
    page, asked = visit(), []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    assert outcome(page) == "ok" and "all 12 figures" in page.inner_text("#status")
    assert column(page, ".value") == ["905 µs", "16.25 ms"] and not page.inner_text("#alarm")
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [page.url]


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
    page.click("#views >> text=Benchmarks")
    expect(page.locator("tr:has-text('huge')")).to_contain_text("not checked here")
    assert "†" not in page.inner_text("tr:has-text('tiny')")
    page.click("th >> text=huge")
    expect(page.locator("#view")).to_contain_text("One sample in every")


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_changed_sample_names_its_claims(small, request, is_whole):
    is_whole or request.getfixturevalue("too_large")
    evidence.report("page.html")
    edit_evidence(SAMPLE, FORGED)
    found = examined()
    said = " ".join(found["problems"])
    assert (found["outcome"], found["results"]) == ("failed", None)
    assert "sort/median" in said and "parse" not in said


@pytest.mark.parametrize("old", ['"pasts":[', "root.json "])
def test_a_page_that_is_damaged_shows_no_figure(small, visit, old):
    evidence.report("page.html")
    edit(old, f"x{old}" if old.startswith("root") else old.replace('":', 'x":'))
    page = visit()
    assert alarm(page) and "16.25" not in page.inner_text("body")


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
    assert re.match(
        r"pr: Failed: test_x.py::test_a is .* slower.*, over the limit of 100 %",
        page.inner_text("h1"),
    )
    assert_agrees(examined())


def test_a_failed_gate_is_told_with_its_times_its_limit_and_its_note(ledger, rig, visit):
    old, new = (lambda _: rig.work(1)()), (lambda cost: rig.work(cost)())
    options = {"timer": rig.timer, "runs": 20, "fail_if_slower": 0.05}
    ledger.compare_cases("cases", old, new, {"a": 1, "b": 4}, **options)
    ledger.note("It sorts twice", kind="cause", about="cases/b")
    evidence.report("page.html", ledger=ledger)
    page = visit()
    assert (outcome(page), page.inner_text("#alarm")) == ("ok", "")
    assert page.inner_text("h1") == (
        "cases: Failed: b is 300.0 % slower (1 s → 4 s), over the limit of 5 %. "
        "The other one passed."
    )
    assert "It sorts twice" in page.inner_text("#news")
    assert dict(zip(column(page, "th a"), column(page, ".standing"), strict=True)) == {
        "cases": "failed: 1 over the limit, 1 within the limit",
        "cases/a": "within the limit of 5 %",
        "cases/b": "slower, over the limit of 5 %",
    }
    page.select_option("#show", "problems")
    assert column(page, ".value") == ["1 s → 4 s", "-"]
    page.click("th >> text=cases/b")
    expect(page.locator("h1")).to_have_text("cases/b")
    assert "It sorts twice" in page.inner_text("#view")


def test_a_witness_is_shown_but_not_checked(ledger, visit):
    a = np.random.default_rng(0).normal(size=(8, 8))
    evidence.witness.matmul(ledger, "gemm", a, a, a @ a)
    evidence.witness.matmul(ledger, "broken", a, a, a @ a + 1, repair=False)
    ledger.record("plain", [1, 2], unit="s")
    evidence.report("page.html", ledger=ledger)
    page = visit(fragment="view=witnesses")
    assert outcome(page) == "partial" and "6 of 10 figures" in page.inner_text("#status")
    lines = page.locator("#view tbody tr").all_inner_texts()
    assert "wrong" in lines[0] and "consistent" in lines[1] and "not recomputed here" in lines[1]


def test_a_root_is_held_against_the_history(small, visit):
    with evidence.Ledger() as ledger:
        ledger.record("later", [1], unit="s")
    evidence.report("page.html")
    page = visit(fragment="view=audit")
    for root, said, then in [
        (f" root {ledger.root.upper()}\t", "exactly", "ok"),
        (small.root.removeprefix("blake3:"), "grew from", "ok"),
        (f"{ledger.root[:30]} {ledger.root[30:]}", "✓ This evidence has exactly", "ok"),
        (f"{small.root[:19]}…", "✓ This evidence grew from", "ok"),
        (small.root[:16], "at least 12 digits", "ok"),
        ("0" * 12, "✗ The root", "failed"),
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
    alone = visit(f"{served}/alone.html")
    assert outcome(alone) == "partial" and "root.json is missing" in alone.inner_text("#notice")

    old = struct.pack("<d", 20.5)
    (seal,) = (file for file in Path("site").glob("seals/*/*") if old in file.read_bytes())
    sound = seal.read_bytes()
    seal.unlink()
    page = visit(f"{served}/site/")
    assert seal.name in alarm(page)
    seal.write_bytes(sound.replace(old, FORGED))
    os.utime(seal, (1e9, 1e9))  # so that the browser keeps it
    page.reload()
    assert "sort/median" in alarm(page)
    seal.write_bytes(sound)
    page.reload()
    assert outcome(page) == "ok"


def test_a_file_that_never_comes_is_told(small, visit, served):
    evidence.report(site="site")
    hurried = "const wait = setTimeout; setTimeout = (call, ms) => wait(call, ms && 1000);"
    edit('id="worker">', f'id="worker">{hurried}', "site/index.html")
    page = visit("about:blank", wait=False)
    page.context.route("**/seals/**", lambda _: None)
    page.goto(f"{served}/site/")
    outcome(page)
    assert re.search("not audited.*sent nothing of seals/", page.inner_text("#notice"))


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
    assert f"of the root {small.root}, not {other.root}" in alarm(visit(f"{served}/site/"))


def test_the_viewer_audits_what_it_is_given(small, rig, visit, cli):
    with evidence.Ledger() as ledger:
        rig.compare(ledger, 1.5, "change", runs=10)
    assert cli("report", "--viewer").code == 0 and "16.25" not in Path("viewer.html").read_text()
    evidence.bundle("bundle.zip")
    page = visit("viewer.html", wait=False)
    assert page.get_attribute("html", "data-audit") is None
    assert "change its script too" in page.inner_text("footer")
    assert give(page, "bundle.zip") == "ok"
    assert column(page, ".value") == ["7.812 ms → 11.72 ms", "905 µs", "16.25 ms"]
    assert column(page, ".change") == [
        "+50.00 % (+50.00 to +50.00)",
        "",
        "-33.7 % on the run before",
    ]
    assert column(page, ".standing")[0] == "slower"

    # A forger's page says that it is fine, and the viewer does not run its script.
    evidence.report("page.html")
    edit("16.25", "11.25")
    edit("<script>", "<script>top.hijacked = true;")
    with zipfile.ZipFile("artifact.zip", "w") as zipped_page:
        zipped_page.write("page.html", "report/page.html")
    page.fill("#search", "nothing like it")
    page.click("#views >> text=Audit")
    page.fill("#root", "0" * 64)
    assert give(page, "artifact.zip") == "ok" and page.evaluate("location.hash") == ""
    assert column(page, ".value")[2] == "16.25 ms" and page.evaluate("window.hijacked") is None

    page.click("#views >> text=Audit")
    Path("notes.html").write_text("hello")
    Path("cut.zip").write_bytes(Path("bundle.zip").read_bytes()[:500])
    for name, said in (
        ("notes.html", "no evidence"),
        ("viewer.html", "no evidence"),
        ("cut.zip", "cut short"),
    ):
        assert said in refusal(page, name)
    assert give(page, "bundle.zip") == "ok"


def test_a_dropped_bundle_is_shown_with_nothing_of_the_page(small, too_large, visit):
    evidence.report("page.html")
    evidence.bundle("bundle.zip")
    edit("[24.5,", "[44.5,")
    page = visit()
    assert column(page, ".change")[1] == "-63.5 % on the run before †"
    assert drop(page, "bundle.zip") == "ok"
    assert column(page, ".change")[1] == "-33.7 % on the run before"

    for seal in Path("ledger").glob("seals/*/*"):
        seal.write_bytes(seal.read_bytes().replace(SAMPLE, FORGED))
    page.click("#views >> text=Audit")
    assert give(page, zipped("ledger")) == "failed" and "sort/median" in alarm(page)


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
    page.set_viewport_size({"width": 320, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth === 320")
