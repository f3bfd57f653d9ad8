"""Whether a failing gate names the function that was made slower, and what that adds to its time.

    python benchmarks/why.py LEDGER MARKDOWN SQLPARSE [--seed N] [--cost]

MARKDOWN and SQLPARSE are clones of Python-Markdown/markdown and andialbrecht/sqlparse. Each of five
kinds of slowdown is planted in two functions of each, which are drawn from all that its benchmark
calls, and adds about a quarter to its time. Three real speed-ups are then taken back.

With `--cost`, which needs a quiet machine, each kind is planted once in each library, and only the
time of the untimed calls is recorded: that of the profiles and of tracing the memory.
"""

import argparse
import ast
import json
import random
import subprocess
import sys
import time
import timeit
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from busy_gate import LIMIT, empty_folder, record

import evidence
from evidence.measurement.comparer import Comparer
from evidence.measurement.suites.sweeps import Sweeps

ADDED, EVERY = 0.25, 25  # of the time; calls of the benchmark, for each rare cost
PAGE = r"""# A title\n\nSome *text* with `code`, a [link](/a) and **more**.\n\n- one\n- two\n\n"""
PAGE += r"""> A quote\n\n    a block\n\n<div>raw</div>\n\n"""
QUERY = "select a.x, count(*) as n, case when y > 1 then 'p' else 'q' end from a join b "
QUERY += "on a.id = b.id where z in (1, 2, 3) and w like 'v%' group by a.x order by n desc;"
# A commit, the call that is timed, and a function of the library's own that can be called again.
LIBRARIES = {
    "markdown": ("bb50627d", f'markdown.markdown("{PAGE}" * 4)', "util.code_escape('a<b')"),
    "sqlparse": ("60cdc64", f'sqlparse.format("{QUERY}", reindent=True)', "utils.imt(1, i=str)"),
}
# Each with its library, the call that it made quicker, and the function that it edited.
SPEED_UPS = {
    "524e4daa": (
        "markdown",
        r'markdown.markdown("<div>a</div>\n\n" * 200)',
        "HTMLExtractor.line_offset",
    ),
    "1caf0289": (
        "markdown",
        r'markdown.markdown("a <b>x</b> &amp;\n\n" * 200)',
        "RawHtmlPostprocessor.run",
    ),
    "939b129": (
        "sqlparse",
        'sqlparse.parse("select " + "(" * 40 + "1" + ")" * 40)',
        "TokenList.__init__",
    ),
}
# The statement that is planted, which `n` scales.
KINDS = {
    "a loop": "for _step in range({n}): _step * _step",
    "a search of a list": "-1 in [0] * {n}",
    "a call of a library": "__import__('copy').deepcopy([0] * {n})",
    "more calls of its own code": "for _step in range({n}): _own()",
    "a rare cost": "if next(_calls) % {every} == 0: sum(range({n} * {every}))",
}
SURVEY = """
import cProfile, json, timeit, {library}
work = lambda: {call}
seconds = min(timeit.repeat(work, number=1, repeat=30))
(profile := cProfile.Profile(builtins=False)).runcall(work)
codes = [(one.code, one.callcount) for one in profile.getstats()]
again = lambda: __import__('sys').modules['{library}'].{own}
own = min(timeit.repeat(again, number=100, repeat=20)) / 100
print(json.dumps([seconds, own, [(x.co_filename, x.co_firstlineno, n) for x, n in codes]]))
"""


def git(*words):
    author = "-c", "user.name=evidence", "-c", "user.email=evidence@example.org"
    subprocess.run(["git", *author, *words], check=True, capture_output=True)


@contextmanager
def checked_out(clone, commit, library, call):
    with empty_folder():
        git("clone", "-q", "--shared", "--no-checkout", clone, "project")
        with chdir("project"):
            git("checkout", "-q", commit)
            test = f"import {library}\ndef test_it(benchmark):\n    benchmark(lambda: {call})\n"
            Path("test_it.py").write_text(test)
            yield


def gate(baseline, candidate):
    """The functions that it names, and the time of its untimed calls over that of all else."""
    spent = Counter()

    def timing(owner, name):
        def timed(self, usual=getattr(owner, name)):  # noqa: B008
            start, spent["depth"] = time.perf_counter(), spent["depth"] + 1
            usual(self)
            spent["depth"] -= 1
            spent["seconds"] += 0 if spent["depth"] else time.perf_counter() - start

        return mock.patch.object(owner, name, timed)

    start = time.perf_counter()
    options = {"fail_if_slower": LIMIT, "copy": "test_it.py", "progress": False}
    with (
        timing(Sweeps, "look_closer"),
        timing(Comparer, "trace"),
        mock.patch.dict("os.environ", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
        evidence.Ledger("../ledger") as ledger,
    ):
        revisions = baseline, candidate
        suite = ledger.compare_pytest("pr", "test_it.py", revisions=revisions, **options)
    (found,) = suite.comparisons.values()
    return found, spent["seconds"] / (time.perf_counter() - start - spent["seconds"])


def judged(what, function, file, found, share):
    names = [one.function == function and file in (None, one.file) for one in found.why]
    shown = ", ".join(f"{one.function} {one.share:.0%}" for one in found.why[:3])
    print(f"{what}, {function}: {found.gate} at {found.change}, {share:+.0%}: {shown}", flush=True)
    named = {"first": any(names[:1]), "among three": any(names[:3])}
    return {"failed": found.gate == "failed", **named}, share


def functions_in(node, prefix=""):
    """Each with its whole name."""
    for child in ast.iter_child_nodes(node):
        is_scope = isinstance(child, ast.FunctionDef | ast.ClassDef)
        if isinstance(child, ast.FunctionDef):
            yield f"{prefix}{child.name}", child
        yield from functions_in(child, f"{prefix}{child.name}." if is_scope else prefix)


def called_in(library):
    """The seconds of its benchmark and of its own function, and what the benchmark calls."""
    _, call, own = LIBRARIES[library]
    script = SURVEY.format(library=library, call=call, own=own)
    seconds, of_own, codes = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    calls = {(Path(file).resolve(), line): count for file, line, count in codes}
    functions = [
        (file, name, node, count)
        for file in sorted(Path(library).rglob("*.py"))
        for name, node in functions_in(ast.parse(file.read_bytes()))
        if f".{node.name}(" not in own
        if (
            count := calls.get(
                (file.resolve(), min(x.lineno for x in (node, *node.decorator_list)))
            )
        )
        if not any(isinstance(x, ast.Yield | ast.YieldFrom) for x in ast.walk(node))
    ]
    return seconds, of_own, functions


def planted(library, draw, times):
    seconds, of_own, functions = called_in(library)
    own = f"__import__('sys').modules['{library}'].{LIBRARIES[library][2]}"
    helpers = "\n_calls = __import__('itertools').count(1)\n"
    for kind, statement in [*KINDS.items()] * times:
        file, name, node, calls = draw.choice(functions)
        step = of_own
        if "_own" not in statement:
            trial = statement.format(n=1000, every=1).replace("next(_calls)", "0")
            step = min(timeit.repeat(trial, number=3, repeat=20)) / 3000
        n = max(round(ADDED * seconds / calls / step), 1)
        line = statement.format(n=n, every=EVERY * calls)
        line = line.replace("_own()", own)
        lines, first = file.read_text().splitlines(keepends=True), node.body[0]
        at = first.end_lineno if ast.get_docstring(node) is not None else first.lineno - 1
        at = min([at, *(x.lineno - 1 for x in getattr(first, "decorator_list", ()))])
        lines.insert(at, f"{' ' * first.col_offset}{line}\n")
        imports = [x for x in ast.parse(file.read_bytes()).body if isinstance(x, ast.ImportFrom)]
        lines.insert(imports[0].end_lineno if imports else len(lines), helpers)
        file.write_text("".join(lines))
        git("commit", "-qam", kind)
        yield judged(f"{library}, {kind}", name, file.as_posix(), *gate("HEAD~", "HEAD"))
        git("reset", "-q", "--hard", "HEAD~")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=Path)
    for library in LIBRARIES:
        parser.add_argument(library, type=lambda path: Path(path).resolve())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cost", action="store_true")
    given = parser.parse_args()
    draw, plants, real = random.Random(given.seed), [], []
    for library, (commit, call, _) in LIBRARIES.items():
        with checked_out(getattr(given, library), commit, library, call):
            plants += planted(library, draw, 1 if given.cost else 2)
    if given.cost:
        with evidence.Ledger(given.ledger) as ledger:
            record(ledger, "why/cost", [{"added": share} for _, share in plants], __file__)
        return
    for commit, (library, call, function) in SPEED_UPS.items():
        with checked_out(getattr(given, library), commit, library, call):
            real.append(judged(commit, function, None, *gate(commit, f"{commit}~")))
    with evidence.Ledger(given.ledger) as ledger:
        for name, trials in (("planted", plants), ("real", real)):
            record(ledger, f"why/{name}", [outcome for outcome, _ in trials], __file__)


if __name__ == "__main__":
    main()
