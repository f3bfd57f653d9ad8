"""How often the trend gate passes, fails and is undecided on real histories, at a limit of 5 %.

    python -m benchmarks.trend_gate LEDGER FOLDER

FOLDER is that of change_points.py, and also has histories named *.data.js.gz.
"""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import evidence
from benchmarks.change_points import load
from evidence.history.changes import Point, findings
from evidence.history.commits import Line
from evidence.history.verdicts import judge

LIMIT, EVERY = 0.05, 10  # commits
ALIKE = SimpleNamespace(method="", code="")


def outcome(values, better, line):
    points = [Point(str(i), value, None, 1, False, False) for i, value in enumerate(values)]
    levels = findings(points, [ALIKE] * len(points), better, line, ()).levels
    return judge(levels, values, better, LIMIT).outcome


def as_they_grew(folder):
    for file in sorted(folder.glob("*.data.js.gz")):
        with tempfile.TemporaryDirectory() as ledger:
            evidence.import_results(ledger, file)
            for trend in (one for one in evidence.trend(ledger=ledger) if one.better):
                values = [point.value for point in trend.points]
                yield from ((values[:n], trend.better) for n in range(EVERY, len(values), EVERY))


def slowed(histories, kind):
    for one in (one for one in histories if one["kind"] == kind):
        values, (at,) = one["values"], one["changes"]
        if statistics.median(values[at:]) > statistics.median(values[:at]):
            yield values


def cases(folder):
    real, shuffled = (load(folder / f"steps-{kind}.json.gz") for kind in ("real", "shuffled"))
    quiet = [one["values"] for one in shuffled]
    times = {
        "shuffled": quiet,
        "shuffled, the last two doubled": [[*v[:-2], 2 * v[-2], 2 * v[-1]] for v in quiet],
        "with a step of 10 %": slowed(real, "step10"),
        "with a step of 30 %": slowed(real, "step30"),
    }
    found = {name: [(values, "lower") for values in some] for name, some in times.items()}
    return {"as they grew": as_they_grew(folder)} | found


def main():
    line = Line()
    with evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for case, histories in cases(Path(sys.argv[2])).items():
            counts = Counter(outcome(values, better, line) for values, better in histories)
            for what in ("passed", "failed", "undecided"):
                name = f"trend gate/{case}/{what}"
                series = ledger.observe(name, [counts[what]], unit="", attachments=code)
                print(name, ledger.claim(name, ledger.reduce("sum", series)).value)


if __name__ == "__main__":
    main()
