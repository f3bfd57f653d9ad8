"""The result of `evidence check`, for the machines and people of a CI run."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

from evidence.checks.project import Checked
from evidence.system import git
from evidence.text import escapes
from evidence.text.job_log import inert, inert_json
from evidence_verify import Finding
from evidence_verify.format.text import printable

FORMATS = ("text", "json", "junit", "github", "markdown")
_LEVELS = {"error": "error", "unjudged": "error", "warning": "warning"}
_SUMMARISED = 200  # findings and claims; a job's summary and a comment have limits of size


def as_junit(checked: Checked) -> str:
    """One test for the ledger, and one for each config and document."""
    names = [str(file) for file in checked.files]
    cases: dict[str, list[Finding]] = {name: [] for name in names}
    for finding in checked.findings:
        file = str(finding.file).replace(".evidence.tex", ".tex")
        cases[file if file in cases else names[0]].append(finding)
    suite = ElementTree.Element("testsuite", name="evidence", tests=str(len(cases)))
    for name, findings in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname="evidence", name=printable(name))
        kinds = (("error", "failure"), ("unjudged", "error"))
        worst = next(((f, tag) for s, tag in kinds for f in findings if f.severity == s), None)
        if worst:
            ElementTree.SubElement(case, worst[1], type=worst[0].code, message=str(worst[0]))
        elif name != names[0] and not any(line.endswith(name) for line in checked.checked):
            ElementTree.SubElement(case, "skipped", message="the ledger is in doubt")
        ElementTree.SubElement(case, "system-out").text = "\n".join(map(str, findings))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suite)
    return bytes(ElementTree.tostring(suite, "us-ascii", xml_declaration=True)).decode()


def annotations(checked: Checked) -> list[str]:
    """GitHub's, which come before the text."""
    top, lines = git.top_or(Path.cwd()), []
    for finding in (f for f in checked.findings if f.severity in _LEVELS):
        file = finding.file and Path(os.path.relpath(finding.file, top)).as_posix()
        known = {"file": file, "line": finding.line, "title": finding.code}
        properties = ",".join(
            f"{k}={escapes.annotation(inert(str(v)))}" for k, v in known.items() if v
        )
        message = inert(printable(finding.message)).replace("%", "%25")
        lines.append(f"::{_LEVELS[finding.severity]} {inert(properties)}::{message}")
    return lines


def as_markdown(checked: Checked) -> str:
    verdict = ("holds", "does not hold", "could not be judged")[checked.exit_code]
    lines = [f"### The evidence {verdict}", ""]
    findings = [finding for finding in checked.findings if finding.severity != "note"]
    lines += [f"- {escapes.markdown(str(finding))}" for finding in findings[:_SUMMARISED]]
    if len(findings) > _SUMMARISED:
        lines.append(f"- and {len(findings) - _SUMMARISED} more")
    if checked.diff is not None:
        claims = checked.diff.markdown(_SUMMARISED)
        lines += ["", "#### Claims", "", claims]
    return "\n".join([*lines, "", f"Root: `{checked.root}`"] if checked.root else lines)


def in_format(name: str, checked: Checked, *, verbose: bool) -> str:
    match name:
        case "json":
            return inert_json(json.dumps(checked.to_json(), indent=2))
        case "junit":
            return as_junit(checked)
        case "markdown":
            return as_markdown(checked)
        case "github":
            return "\n".join([*annotations(checked), inert(checked.text(verbose=verbose))])
    return checked.text(verbose=verbose)
