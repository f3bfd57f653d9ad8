"""Streaks of failed A/A controls, within one seal and across merges."""

from tests.conformance.cases import case, only
from tests.conformance.valid import RULE, policy
from tests.forger import facts, reduction, series

# The rounds of a control, whether it holds, and how its rule differs.
MARKS = {
    "-": (8, False, {}),
    "+": (8, True, {}),
    "-short": (7, False, {}),
    "+short": (7, True, {}),
    "-loose": (8, False, {"band": [1, 199]}),
    "+loose": (8, True, {"band": [1, 199]}),
    "-elsewhere": (8, False, {"instrument": "another rig"}),
    "+elsewhere": (8, True, {"instrument": "another rig"}),
}


def controls(text, seal=""):
    """In "a- b+", the run `a` has a false control, and then the run `b` has a true one."""
    nodes = {"rounds": facts("rounds", {})}
    for position, word in enumerate(text.split()):
        count, holds, changes = MARKS[word[1:]]
        rule, at = RULE | {"run": word[0], "widen": False} | changes, f"{seal}{position}"
        baseline, control = f"a {count}", f"a2 {count} {holds}"
        nodes |= {
            baseline: series("a", [1.0] * count, "rounds"),
            control: series("a2", [1.0 if holds else 2.0] * count, "rounds"),
            f"rule {at}": policy(aa_control=rule),
            f"b {at}": series(f"b{at}", [1.0] * count, "rounds", f"rule {at}", baseline, control),
            f"check {at}": reduction("aa_control", holds, f"b {at}", **rule),
        }
    return nodes


def streak(name, forge, condemned):
    case(f"streak-{name}", forge, findings=["instrument-condemned"] * condemned)


for name, text, condemned in [
    ("of-three", "a- b- c-", True),
    ("of-two-runs", "a- b- a-", False),
    ("ended", "a- b- d+ c-", False),
    ("not-cleared", "a- b- c- d+", True),
    ("run-passes-then-fails", "a- b+ b- c-", True),
    ("run-fails-then-passes", "a- b- b+ c-", True),
    ("run-fails-much-later", "a- b- d+ c- d-", True),
    ("true-control-of-failed-run", "a- b- c+ d+ c-", True),
    ("short-failure", "a- b- c-short", False),
    ("short-pass", "a- b- d+short c-", True),
    ("loose-failure", "a- b- c-loose", True),
    ("loose-pass", "a- b- d+loose c-", True),
    ("failure-elsewhere", "a- b- c-elsewhere", False),
    ("pass-elsewhere", "a- b- d+elsewhere c-", True),
]:
    streak(name, only(**controls(text)), condemned)


def merged(first, second, after):
    """`first` is in the parent with the lesser id."""

    def forge(forger):
        only(**controls(first, "first"))(forger).seal("other", **controls(second, "second"))
        nonce = 0
        while forger.id("only") > forger.id("other"):
            forger.seals["other"]["root"] = {"meta": {"nonce": (nonce := nonce + 1)}}
        forger.seal("merge", "only", "other", **controls(after, "merge"))

    return forge


for name, texts, condemned in [
    ("longest-in-first-parent", ("a- b-", "d-", "c-"), True),
    ("longest-in-second-parent", ("d-", "a- b-", "c-"), True),
    ("not-ended-by-sibling", ("a- b-", "d+", "c-"), True),
    ("of-parents-not-added", ("a-", "b-", "c-"), False),
    ("tied-goes-on-from-first", ("a- b-", "c- d-", "c-"), True),
    ("tied-ignores-second", ("a- b-", "c- d-", "a-"), False),
]:
    streak(name, merged(*texts), condemned)
