"""How well steps in real benchmark histories are found, beside Apache Otava and ASV.

    python -m benchmarks.change_points LEDGER FOLDER

FOLDER has steps-real.json.gz and steps-shuffled.json.gz, each a list of {kind, values, changes}.
It needs the packages apache-otava and asv.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

import evidence
from evidence.history.drift import steps_and_drifts

WITHIN = 2  # points of the true change


def load(file):
    """Without the series that are only synthetic noise."""
    return [one for one in json.loads(gzip.decompress(file.read_bytes())) if one["kind"] != "ar"]


def ours(values):
    return [step.at for step in steps_and_drifts(np.array(values, float))[0]]


def otava(values):
    from otava.series import AnalysisOptions, Metric, Series

    times = list(range(len(values)))
    series = Series("s", None, times, {"m": Metric(1, 1.0)}, {"m": list(values)}, {})
    return [change.index for change in series.analyze(AnalysisOptions()).change_points["m"]]


def asv(values):
    from asv.step_detect import detect_steps

    return [step[0] for step in detect_steps(list(values))[1:]]


def f1(detect, histories):
    hits = reported = 0
    for history in histories:
        reported += len(left := detect(history["values"]))
        for true in history["changes"]:
            if near := [at for at in left if abs(at - true) <= WITHIN]:
                hits, left = hits + 1, [at for at in left if at != near[0]]
    return 2 * hits / (reported + sum(len(history["changes"]) for history in histories))


def false_alarms(detect, shuffled):
    """In 1,000 points."""
    alarms = sum(len(detect(history["values"])) for history in shuffled)
    return 1000 * alarms / sum(len(history["values"]) for history in shuffled)


def main():
    real, shuffled = (load(Path(sys.argv[2], f"steps-{k}.json.gz")) for k in ("real", "shuffled"))
    with evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for tool, detect in (("evidence", ours), ("otava", otava), ("asv", asv)):
            scores = {"f1": f1(detect, real), "false alarms": false_alarms(detect, shuffled)}
            for what, score in scores.items():
                name = f"change points/{tool}/{what}"
                series = ledger.observe(name, [score], unit="", attachments=code)
                print(name, ledger.claim(name, ledger.reduce("median", series)).value)


if __name__ == "__main__":
    main()
