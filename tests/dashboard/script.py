"""The page's own logic, run in Node, which takes a fraction of a browser's time."""

import atexit
import json
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from evidence.ledger.read import access
from evidence.runs.comparison import Comparison
from evidence.runs.suite import Suite
from tests.conftest import REPOSITORY


@cache
def _node():
    esbuild = REPOSITORY / "node_modules/.bin/esbuild"
    if not (shutil.which("node") and esbuild.exists()):
        pytest.skip("node is not installed")
    folder = tempfile.TemporaryDirectory()
    script = f"{folder.name}/examine.mjs"
    options = ["--bundle", "--platform=node", "--format=esm", "--log-level=warning"]
    source = REPOSITORY / "dashboard/src/examine.ts"
    subprocess.run([esbuild, source, *options, f"--outfile={script}"], check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = subprocess.Popen(["node", script], **pipes, encoding="utf-8", cwd=REPOSITORY)
    atexit.register(folder.cleanup)
    atexit.register(child.communicate)
    return child


def examined(file="page.html", edit=(0, 0, "")):
    """What the viewer makes of a file, once the bytes from a start to an end are replaced."""
    child = _node()
    print(
        json.dumps({"file": str(Path(file).resolve()), "edit": edit}), file=child.stdin, flush=True
    )
    return json.loads(child.stdout.readline(), parse_int=lambda x: float(x) if x[15:] else int(x))


def rows_of(found):
    assert found.get("results"), found
    return {row["name"]: row for row in found["results"]["rows"]}


def assert_agrees(found, ledger="ledger"):
    """The script's rows are Python's runs. Each auditor words a bad standing in its own way."""
    reader, rows = access.sound(ledger), rows_of(found)
    for run in (one for top in reader.runs() for one in top.with_members()):
        if run.name not in rows and found["roots"] is None:
            assert not run.claims or run.members, run.name  # so it has no figures to be stated
            continue
        row = next(
            one
            for one in found["results"]["rows"]
            if (one["name"], one["lead"]["name"]) == (run.name, run.lead.name)
        )
        said = row["outcome"], row["result"], row["lead"]["standing"], row["lead"]["value"]
        assert said == (run.outcome, run.result, run.standing, run.lead.value), (run, said)
        if row["basis"] == "stated":
            continue
        assert row["caveats"] == run.caveats, run.name
        if isinstance(run, Comparison | Suite):
            assert (row["shift"] or {"text": ""})["text"] == run.change, (run, row["shift"])
        if isinstance(run, Comparison):
            assert row["value"] == run.medians, run.name
            why = row.get("why", {"heading": "", "rows": []})
            cells = [[getattr(x, "words", x) for x in one] for one in run.explanation.table().rows]
            assert why == {"heading": run.explanation.heading(), "rows": cells}, run.name
        is_judged = run.kind in ("comparison", "suite", "qualification")
        if is_judged and (run.standing in ("open", "unchecked") or run.kind == "suite"):
            recomputed = re.sub(", but about once in .*? longer", "", run.answer)
            assert row["answer"] == recomputed or run.outcome == "void", run.name
        if row["kind"] == "benchmark":
            interval = reader.interval(run.lead)
            is_median = run.lead.name.endswith("/median") and run.lead.source != "declared"
            assert not is_median or row["interval"] == (interval and [*interval]), run.name
    shown = {figure["name"] for row in found["results"]["rows"] for figure in row["figures"]}
    assert shown == set(reader.claims)
