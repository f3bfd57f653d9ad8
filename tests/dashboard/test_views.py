"""What a reader sees and can do."""

import http.server
import os
import queue
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import evidence
from evidence.ledger.write import environment
from tests.dashboard.conftest import column, outcome
from tests.qualification.plans import plan

NASTY = "</script><img src=x onerror=alert(1)> <!-- & #a=b%20 \u202e\x1b"
SHOWN = NASTY.replace("\u202e", r"\u202e").replace("\x1b", r"\x1b")
PAINTED = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const wanted = getComputedStyle(canvas).getPropertyValue("--COLOUR").trim();
    let count = 0;
    for (let i = 0; i < data.length; i += 4) {
        const hex = [...data.slice(i, i + 3)].map(x => x.toString(16).padStart(2, "0")).join("");
        count += `#${hex}` === wanted;
    }
    return count;
}"""
CUT_OFF = """[...document.querySelectorAll("main :is(th, td, p, h1, button)")]
    .filter(one => one.getBoundingClientRect().right > innerWidth).map(one => one.textContent)"""
WATCHER = b"""<iframe src="page.html#benchmark=sort"></iframe><script>setInterval(() => {
    const page = frames[0].document, body = page.querySelector("#status")?.textContent;
    if (page.querySelector(".path, #alarm *")) fetch("/", {method: "POST", body});
}, 50)</script>"""


def address(page):
    """Playwright's own `url` can lag behind."""
    return page.evaluate("location.href")


def painted(page, colour):
    """How many pixels of the first trend have one of the page's present colours."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.eval_on_selector("#trend-0 canvas", PAINTED.replace("COLOUR", colour))


@pytest.fixture
def commits(runs, git):
    git("remote", "add", "origin", "https://me:secret@github.com/owner/project.git")
    made = runs([10] * 12 + [13] * 12)
    runs([0.9] * 2, name="parse")
    runs([2], name="load", unit="s", checks=[evidence.Limit("max", at_most=1)])
    evidence.report("page.html")
    return made


def test_a_noisy_runner_gets_one_sentence_and_then_its_timings(ledger, rig, neighbour, visit):
    for number in range(30):
        neighbour(0.5 + number / 100)
        rig.measure(ledger, f"bench{number}", runs=5)
    evidence.report("page.html", ledger=ledger)
    for scripts in (True, False):
        page = visit(wait=scripts, java_script_enabled=scripts)
        assert page.inner_text("h1").startswith("30 runs have no result (too noisy)")
        assert page.inner_text("#news").count("noisy") == 1
        assert column(page, ".value")[0] in ("7.812 ms", "7.813 ms")
        assert page.locator(".benchmarks tbody tr").nth(5).bounding_box()["y"] < 600
        assert ("Unchecked" in page.inner_text("main")) is not scripts
    page.click("#news summary")
    assert "ledger.compare" in page.inner_text("#news")


def test_the_table_is_searched_filtered_and_sorted_and_its_address_says_how(commits, visit):
    page = visit()
    assert column(page, "th a") == ["load", "sort", "parse"], "the worst come first"
    assert f"% at {commits[12][:8]}, worse" in column(page, ".change")[1]
    assert page.locator(".trend svg").count() == 2
    for order in (["parse", "sort", "load"], ["load", "sort", "parse"]):
        page.focus("#sort-value")
        page.keyboard.press("Enter")
        assert column(page, "th a") == order
    page.select_option("#show", "worse")
    assert column(page, "th a") == ["sort"]
    page.select_option("#show", "")
    page.fill("#search", "R")
    assert column(page, "th a") == column(visit(address(page)), "th a") == ["sort", "parse"]
    assert page.inner_text("#show option:checked") == "All (2)"
    page.fill("#search", commits[3][:7])
    assert column(page, "th a") == ["sort"]
    assert commits[3][:12] in page.get_attribute("th a", "href")
    page.fill("#search", "nothing like it")
    assert "No benchmark matches" in page.inner_text("#view")


def test_a_trend_is_explored_by_keyboard_and_by_mouse(commits, visit):
    page = visit()
    page.focus(".benchmarks >> text=sort")
    page.keyboard.press("Enter")
    card = page.locator(".card")
    expect(card).to_contain_text(re.compile(r"A suspected change †: [\d.]+ ms → 1[23][\d.]* ms"))
    assert "on the point before" not in card.inner_text()
    link = f"https://github.com/owner/project/commit/{commits[12]}"
    assert card.locator("a").get_attribute("href") == link
    assert "secret" not in Path("page.html").read_text()

    page.focus("#trend-0")
    for key in ("ArrowLeft", "+"):
        page.keyboard.press(key)
    assert f"commit={commits[11][:12]}&from={commits[5][:12]}&to={commits[17][:12]}" in address(
        page
    )
    assert commits[11][:10] in visit(address(page)).inner_text(".card")

    page.click("button:text-is('All')")
    box = page.locator("#trend-0 .u-over").bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 50)
    expect(card).to_contain_text(commits[0][:10])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.49, box["y"] + 50, steps=4)
    page.mouse.up()
    zoom = f"from={commits[0][:12]}&to={commits[11][:12]}"
    assert f"commit={commits[0][:12]}&{zoom}" in address(page)
    page.keyboard.press("ArrowRight")
    assert f"commit={commits[1][:12]}&{zoom}" in address(page)
    page.go_back()
    expect(page.locator("#search")).to_be_visible()


def test_machines_stand_apart_and_refused_runs_are_marked(runs, visit, monkeypatch):
    runs([10, 10, 10])
    other = environment.machine() | {"cpu": {"model": "Other", "cores": 64}}
    monkeypatch.setattr(environment, "machine", lambda: other)
    (refused,) = runs([30], checks=[evidence.Limit("max", at_most=20)])
    runs([10, 10])
    evidence.report("page.html")
    page = visit(fragment=f"benchmark=sort&commit={refused[:7]}")
    assert page.locator("[role=slider]").count() == 2
    assert "× failed a check" in page.inner_text(".above") and painted(page, "bad")
    assert "failed a check" in page.inner_text(".card")
    for plot in ("#trend-1", "#trend-0"):
        page.press(plot, "End")
    assert re.search(r"commit=\w{12}&commit2=\w{12}$", address(page))


def test_back_returns_to_the_same_place_in_a_long_table(ledger, visit):
    for number in range(230):
        ledger.claim(f"n{number:03}", ledger.declare(f"n{number:03}", number, unit="s"))
    evidence.report("page.html", ledger=ledger)
    page = visit()
    page.click("text=Show them all")
    page.click("th >> text=n220")
    expect(page.locator("h1")).to_have_text("n220")
    page.go_back()
    expect(page.locator("th >> text=n220")).to_be_in_viewport()


def test_a_benchmark_shows_its_samples_its_path_and_its_attempts(small, visit):
    evidence.report("page.html")
    page = visit(fragment="benchmark=sort")
    expect(page.locator("figure canvas")).to_have_count(2)
    assert "12.25 13.25 14.25" in page.text_content("#view")
    path = page.inner_text(".path")
    assert path.index("sort/median = 16.25") < path.index("median = 16.25 ms ") + 6
    assert "9 samples of sort, measured" in path
    assert "24.5 ms" in page.inner_text("section:has(h2:text('Attempts'))")
    page.click("a:text-is('max')")
    expect(page.locator(".path")).to_contain_text("max = 20.25 ms")
    assert "no benchmark gone" in visit(fragment="benchmark=gone").inner_text("#view")


def test_comparisons_are_a_forest_beside_their_controls(ledger, rig, visit):
    for name, ratio in (("faster", 0.8), ("slower", 1.25), ("far", 5)):
        rig.compare(ledger, ratio, name, runs=16)
    evidence.report("page.html", ledger=ledger)
    page = visit(fragment="view=comparisons")
    far, slower, faster = page.locator(".forest tbody tr").all()
    assert "5×" in far.inner_text() and "+25.0 %" in slower.inner_text()
    assert "-20.0 %" in faster.inner_text() and "held" in faster.inner_text()
    (right, control), (left, _) = (
        [float(dot.get_attribute("cx")[:-1]) for dot in row.locator("circle").all()]
        for row in (slower, faster)
    )
    assert control == 50 < right == pytest.approx(100 - left)


def test_a_qualifications_report_opens_on_its_own_view(visit, blind):
    plan("a")
    found = evidence.qualify("plan.yaml")
    page = visit("report.html")
    assert outcome(page) == "ok"
    for words in ("Latency alone", "Under the planned load", "to spare", "Missed: the share"):
        assert words in page.inner_text("#view")
    assert page.inner_text("h1") == f"q: {found.answer}"
    assert re.search("a, with a deadline of .*: (held|missed).* p95", page.inner_text("#news"))
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.evaluate(CUT_OFF) == []
    page.click("section:has(h2:text('Latency alone')) td a")
    expect(page.locator(".path")).to_contain_text("q/solo/a/p50")


def test_the_colours_follow_the_reader_and_the_printer(commits, visit):
    page = visit(fragment="benchmark=sort", color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(20, 23, 27)" and painted(page, "plot")
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)" and painted(page, "plot")
    expect(page.locator(".buttons")).to_be_hidden()


def test_users_text_stays_text(ledger, visit):
    for _ in range(2):
        ledger.record(NASTY, [1e308, -1e308], unit="<i>", path=NASTY)
        ledger.seal()
    ledger.record("__proto__", [1], unit="s")
    ledger.discard(ledger.record("constructor", [1], unit="s").series, reason=NASTY)
    ledger.note(NASTY, about=NASTY)
    evidence.report("page.html", ledger=ledger)
    for fragment in ("", f"benchmark={quote(NASTY)}", "benchmark=constructor"):
        page = visit(fragment=fragment, viewport={"width": 320, "height": 600})
        if fragment:
            expect(page.locator(".path")).to_be_visible()
        assert outcome(page) == "ok" and SHOWN in page.inner_text("#view")
        assert page.locator("img, i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_firefox_audits_a_page_and_draws_its_views(small):
    """Playwright cannot drive Debian's Firefox, so a page around ours tells what it shows."""
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not installed")
    evidence.report("page.html")
    Path("index.html").write_bytes(WATCHER)
    Path("profile").mkdir()
    Path("profile/user.js").write_text('user_pref("network.dns.disabled", true);')
    told = queue.Queue()

    class Listener(http.server.SimpleHTTPRequestHandler):
        def do_POST(self):
            told.put(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        line = [
            program,
            "--headless",
            "--profile",
            "profile",
            f"http://127.0.0.1:{server.server_port}",
        ]
        with subprocess.Popen(
            line, env=os.environ | {"HOME": os.getcwd()}, start_new_session=True
        ) as firefox:
            try:
                assert told.get(timeout=60) == "✓ This browser recomputed all 12 figures"
            finally:
                os.killpg(firefox.pid, signal.SIGKILL)
                server.shutdown()


def test_the_policy_lets_no_other_script_run(small, browser):
    evidence.report("page.html")
    with Path("page.html").open("a") as stream:
        stream.write("<script>window.ran = true</script>")
    page = browser.new_page()
    page.goto(Path("page.html").resolve().as_uri())
    assert outcome(page) == "ok" and page.evaluate("window.ran") is None
