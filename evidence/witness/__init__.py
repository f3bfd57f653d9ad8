"""Evidence that a timed computation was also right. docs/witnesses.md describes this API."""

from evidence.runs.screening import Replay, Soak, Survey
from evidence.runs.witness import Calibration
from evidence.witness.arrays import Seeded, seeded
from evidence.witness.calibration import calibrate
from evidence.witness.checks import attention, matmul, scatter_add
from evidence.witness.decisions import Witness
from evidence.witness.fleet import soak
from evidence.witness.repeats import Reproducibility, repeat
from evidence.witness.replays import replay
from evidence.witness.surveys import survey

__all__ = [
    "Calibration",
    "Replay",
    "Reproducibility",
    "Seeded",
    "Soak",
    "Survey",
    "Witness",
    "attention",
    "calibrate",
    "matmul",
    "repeat",
    "replay",
    "scatter_add",
    "seeded",
    "soak",
    "survey",
]
