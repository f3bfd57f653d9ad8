"""How often the trend gate passes, fails and is undecided on real histories, at a limit of 5 %.

    python -m benchmarks.trend_gate LEDGER FOLDER

FOLDER is that of change_points.py, and also has histories named *.data.js.gz. Suites of 50 are
judged twice: each benchmark alone, and all together, as the gate does.
"""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import evidence
from benchmarks.change_points import load
from evidence.history.changes import Point, findings
from evidence.history.commits import Line
from evidence.history.company import Company
from evidence.history.verdicts import judge

LIMIT, EVERY = 0.05, 10  # commits
SUITE, SUITES, SINCE = 50, 40, 8  # benchmarks in each; suites; points since a step
ALIKE = SimpleNamespace(method="", code="")


def levels_of(values, better, line):
    points = [Point(str(i), value, None, 1, False, False) for i, value in enumerate(values)]
    return findings(points, [ALIKE] * len(points), better, line, ()).levels


def outcome(values, better, line):
    return judge(levels_of(values, better, line), values, better, LIMIT).outcome


def outcomes(suite, line):
    """The gate's, with each benchmark judged alone and with all together."""
    histories, found = [(levels_of(values, "lower", line), values) for values in suite], {}
    for how, company in (("alone", Company()), ("together", Company.of(len(suite), suite))):
        said = {judge(*one, "lower", LIMIT, company).outcome for one in histories}
        found[how] = next(one for one in ("failed", "undecided", "passed") if one in said)
    return found


def with_spells(dice, count):
    """Noise of 3 %, of which each point passes 0.7 on to the next."""
    luck = dice.normal(size=(SUITE, count))
    for i in range(1, count):
        luck[:, i] = 0.7 * luck[:, i - 1] + np.sqrt(1 - 0.7**2) * luck[:, i]
    return np.exp(0.03 * luck)


def suites(folder):
    dice = np.random.default_rng(0)
    quiet = [one["values"] for one in load(folder / "steps-shuffled.json.gz")]
    for count in dice.integers(20, 60, SUITES):
        chosen = dice.choice(len(quiet), SUITE, replace=False)
        shuffled = np.array([dice.choice(quiet[i], count, replace=False) for i in chosen])
        for noise, suite in (("shuffled", shuffled), ("spells", with_spells(dice, count))):
            yield noise, suite.tolist()
            suite[0, -SINCE:] *= 1.3
            yield f"{noise}, one step of 30 %", suite.tolist()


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
    line, folder = Line(), Path(sys.argv[2])
    tallies = {
        f"trend gate/{case}": Counter(outcome(values, better, line) for values, better in some)
        for case, some in cases(folder).items()
    }
    for case, suite in suites(folder):
        for how, found in outcomes(suite, line).items():
            tallies.setdefault(f"suite gate/{case}, {how}", Counter())[found] += 1
    with evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for case, counts in tallies.items():
            for what in ("passed", "failed", "undecided"):
                name = f"{case}/{what}"
                series = ledger.observe(name, [counts[what]], unit="", attachments=code)
                print(name, ledger.claim(name, ledger.reduce("sum", series)).value)


if __name__ == "__main__":
    main()
