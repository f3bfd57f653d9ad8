"""What the dashboard costs after years of CI runs: to build, to load, and to audit in a browser.

    python -m benchmarks.dashboard LEDGER FOLDER [RUNS ...]

FOLDER is that of benchmarks.years, whose projects are made if need be. RUNS are their lengths,
by default the two longest. It needs Chromium.
"""

import functools
import http.server
import os
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import evidence
from benchmarks import years

ROUNDS = 3


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def in_browser(browser, url, outcome):
    """Seconds until a click on a row has drawn its trend, and until the audit has ended."""
    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(url)
        page.click(".benchmarks tbody a")
        page.wait_for_selector("#trend-0 canvas")
        usable = time.perf_counter() - start
        found = page.wait_for_selector("html[data-audit]", state="attached", timeout=0)
        assert found.get_attribute("data-audit") == outcome, page.inner_text("#alarm")
        return usable, time.perf_counter() - start


def measure(browser, project, runs, scratch, address):
    page = scratch / "page.html"
    report = ["-m", "evidence", "report", "-o", page]
    years.timed(project, report)  # so that the files are in memory
    for _ in range(ROUNDS):
        built, _ = years.timed(project, report)
        verified, _ = years.timed(project, ["-m", "evidence", "verify"])
        yield "build", built, "s"
        yield "build over verify", built / verified, ""
        yield "size", page.stat().st_size / 1e6, "MB"
        yield "usable", in_browser(browser, page.as_uri(), "partial")[0], "s"
    if runs == years.LONG:
        evidence.report(ledger=project / "ledger", site=scratch / "site")
        usable, audited = in_browser(browser, f"{address}/site/", "ok")
        yield "site/usable", usable, "s"
        yield "site/audit", audited, "s"
        yield "site/audit over verify", audited / verified, ""


def main():
    ledger, folder = (Path(given).absolute() for given in sys.argv[1:3])
    os.environ["EVIDENCE_CACHE"] = str(folder / "cache")
    found = {}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        handler = functools.partial(Quiet, directory=scratch)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for runs in [*map(int, sys.argv[3:])] or (years.LONG, years.LONGEST):
            project = years.project_of(folder, runs)
            for what, value, unit in measure(browser, project, runs, Path(scratch), address):
                found.setdefault((f"dashboard/{runs}/{what}", unit), []).append(value)
    with evidence.Ledger(ledger) as opened:
        code = [opened.attach(__file__)]
        for (name, unit), values in found.items():
            series = opened.observe(name, values, unit=unit, attachments=code)
            claim = opened.claim(f"{name}/median", opened.reduce("median", series))
            print(f"{name}: {claim.value:.3g} {unit}")


if __name__ == "__main__":
    main()
