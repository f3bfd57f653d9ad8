"""The result of `evidence check`, for the machines and people of a CI run."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from evidence.checks.project import Checked
from evidence.system import git
from evidence.text import escapes
from evidence.views import diff_text
from evidence_verify import Finding
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, printable

_LEVELS = {"error": "error", "unjudged": "error", "warning": "warning"}
_SUMMARISED = 200  # findings and claims; a job's summary and a comment have limits of size


def as_text(checked: Checked) -> str:
    changes = checked.changes
    since = (
        f"\nSince the base: {counted(len(changes.changes), 'claim')} changed." if changes else ""
    )
    cached = (
        f"\nCache: {checked.from_cache} of {checked.seals} entries in the ledger were recomputed "
        "earlier, and only hashed now; --no-cache recomputes all."
    )
    return f"{checked.audit}{since}{cached if checked.from_cache else ''}"


def as_json(checked: Checked) -> str:
    changes = checked.changes and asdict(checked.changes)
    cache = {"seals": checked.seals, "from_cache": checked.from_cache}
    return json.dumps(checked.audit.to_json() | {"diff": changes, "cache": cache}, indent=2)


def as_junit(checked: Checked) -> str:
    """One test for the ledger, and one for each config and document."""
    names = [str(file) for file in checked.files]
    cases: dict[str, list[Finding]] = {name: [] for name in names}
    for finding in checked.audit.findings:
        file = str(finding.file).replace(".evidence.tex", ".tex")
        cases[file if file in cases else names[0]].append(finding)
    suite = ElementTree.Element("testsuite", name="evidence", tests=str(len(cases)))
    for name, findings in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname="evidence", name=printable(name))
        kinds = (("error", "failure"), ("unjudged", "error"))
        worst = next(((f, tag) for s, tag in kinds for f in findings if f.severity == s), None)
        if worst:
            ElementTree.SubElement(case, worst[1], type=worst[0].code, message=str(worst[0]))
        elif name != names[0] and not any(line.endswith(name) for line in checked.audit.checked):
            ElementTree.SubElement(case, "skipped", message="the archive is in doubt")
        ElementTree.SubElement(case, "system-out").text = "\n".join(map(str, findings))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suite)
    return bytes(ElementTree.tostring(suite, "us-ascii", xml_declaration=True)).decode()


def as_github(checked: Checked) -> str:
    top, lines = Path.cwd(), []
    with suppress(InputError):
        top = git.top()
    for finding in (f for f in checked.audit.findings if f.severity in _LEVELS):
        file = finding.file and Path(os.path.relpath(finding.file, top)).as_posix()
        known = {"file": file, "line": finding.line, "title": finding.code}
        properties = ",".join(f"{k}={escapes.annotation(str(v))}" for k, v in known.items() if v)
        message = printable(finding.message).replace("%", "%25")
        lines.append(f"::{_LEVELS[finding.severity]} {properties}::{message}")
    # No line of the plain report starts with "::", but the runner also obeys "##[" anywhere.
    return "\n".join([*lines, as_text(checked)]).replace("##[", "## [")


def as_markdown(checked: Checked) -> str:
    audit = checked.audit
    verdict = ("holds", "does not hold", "could not be judged")[audit.exit_code]
    lines = [f"### The evidence {verdict}", ""]
    findings = [finding for finding in audit.findings if finding.severity != "note"]
    lines += [f"- {escapes.markdown(str(finding))}" for finding in findings[:_SUMMARISED]]
    lines += [f"- and {len(findings) - _SUMMARISED} more"] * (len(findings) > _SUMMARISED)
    if checked.changes:
        claims = diff_text.as_markdown(checked.changes, _SUMMARISED, readings=False)
        lines += ["", "#### Claims", "", claims]
    return "\n".join([*lines, "", f"Root: `{audit.root}`"] if audit.root else lines)


FORMATS: dict[str, Callable[[Checked], str]] = {
    "text": as_text,
    "json": as_json,
    "junit": as_junit,
    "github": as_github,
    "markdown": as_markdown,
}
