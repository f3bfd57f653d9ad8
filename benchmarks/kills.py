"""Kills processes that record, repair, push and fill the cache, and checks that nothing is lost.

    python -m benchmarks.kills [--kills 10000] [--minutes 15] [--seed 0] [--ledger DIR]

Each process is a fork, and gets SIGKILL before a random call that changes the disk, or after a
random amount of CPU time. It needs Linux and git. A kill says nothing about a power cut.
"""

import argparse
import logging
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import traceback
from collections import Counter
from contextlib import chdir
from functools import partial
from pathlib import Path

import evidence
from evidence.exchange import remotes
from evidence.ledger.read import access
from evidence.ledger.write.branch import Branch
from tests.ledger.killing import at_step

ROUND = 25  # kills in one ledger
# For each action: how often it is taken, and about how many steps and CPU seconds it has.
ACTIONS = {
    "record": (60, 22, 0.012),
    "repair": (18, 6, 0.008),
    "cache": (18, 5, 0.008),
    "push": (4, 6, 0.02),
}
BRANCH = Branch("../origin", "evidence")


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed(work, action, rng):
    """Whether the kill came before `work` had ended."""
    _, steps, seconds = ACTIONS[action]
    by_step, step, after = rng.random() < 0.6, rng.randrange(steps), rng.uniform(1e-4, seconds)
    if not (pid := os.fork()):
        try:
            if by_step:
                at_step(step, die)
            else:
                signal.signal(signal.SIGPROF, die)
                signal.setitimer(signal.ITIMER_PROF, after)
            work()
            os._exit(0)
        except BaseException:
            signal.setitimer(signal.ITIMER_PROF, 0)
            traceback.print_exc()
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), f"{action} failed"
    return code != 0


def record(number):
    """Each line in `acknowledged` is written after the call that it stands for has returned."""
    with open("acknowledged", "a", buffering=1) as said, evidence.Ledger("ledger") as ledger:
        Path("code").write_text(f"version {number}")
        code = ledger.attach("code")
        run = ledger.record(f"run{number}", [number, number], unit="s", attachments=[code])
        print(f"run{number} recorded", file=said)
        if number % 3 == 0:
            ledger.discard(run.series, reason="a trial")
            print(f"run{number} discarded", file=said)


def spoil(rng):
    """Flip a bit in a file, or remove it. `copy` has it whole."""
    file = rng.choice(sorted([Path("ledger/root.json"), *Path("ledger").glob("[sb]*/*/*")]))
    (copy := Path("copy", file.relative_to("ledger"))).parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(data := bytearray(file.read_bytes()))
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    file.unlink() if rng.random() < 0.2 else file.write_bytes(data)


def one_round(rng, kills, wanted):
    subprocess.run(["git", "init", "-q", "--template=", "--bare", "origin"], check=True)
    subprocess.run(["git", "init", "-q", "--template=", "clone"], check=True)
    os.environ["EVIDENCE_CACHE"] = os.path.abspath("cache")
    with chdir("clone"):
        Path("copy/seals").mkdir(parents=True)
        record(number := 1)
        push = partial(remotes.push, Path("ledger"), BRANCH, None, None)
        while kills.total() < wanted:
            number += 1
            (action,) = rng.choices(list(ACTIONS), [weight for weight, *_ in ACTIONS.values()])
            if action == "repair":
                evidence.Ledger("ledger").close()
                spoil(rng)
            elif action == "cache":
                shutil.rmtree(os.environ["EVIDENCE_CACHE"], ignore_errors=True)
            work = {
                "record": partial(record, number),
                "repair": partial(evidence.repair, "copy", ledger="ledger"),
                "cache": partial(access.audited, "ledger", cached=True),
                "push": push,
            }[action]
            kills[action] += killed(work, action, rng)
            if action == "repair":
                assert evidence.repair("copy", ledger="ledger"), "a killed repair cannot go on"
            else:
                assert access.sound("ledger").head, action  # it raises for any fault
        return check(push)


def check(push):
    """Every acknowledged call is there once, here and on the branch, whatever the cache holds."""
    evidence.Ledger("ledger").close()
    pushed = push()
    audit = evidence.verify("ledger", plain=True)
    assert not audit.findings, str(audit)
    assert not any(Path("ledger/.work/journals").glob("*.*"))
    reader = access.sound("ledger")
    assert reader.claims == audit.claims and audit.root == pushed.root
    assert access.sound_store(BRANCH.tree(BRANCH.fetch()), cached=False).claims == audit.claims
    lines = Path("acknowledged").read_text().splitlines()
    for name, what in map(str.split, lines):
        claim = audit.claims[f"{name}/median"]
        assert claim.value == int(name[3:]) and len(reader.attempt_ids(claim.name)) == 1
        assert what == "recorded" or claim.standing == "withdrawn"
    return len(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ledger", help="record the counts here")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    rng, kills, start = random.Random(given.seed), Counter(), time.monotonic()
    rounds = []  # the kills, acknowledged calls and failures of each
    while kills.total() < given.kills and time.monotonic() - start < 60 * given.minutes:
        before, calls, folder = kills.total(), 0, tempfile.mkdtemp(prefix="kills-")
        try:
            with chdir(folder):
                calls = one_round(rng, kills, min(before + ROUND, given.kills))
            shutil.rmtree(folder, ignore_errors=True)
        except (AssertionError, KeyError, evidence.EvidenceError):
            traceback.print_exc()
            print(f"The round that failed is kept in {folder}", flush=True)
        rounds.append((kills.total() - before, calls, int(not calls)))
        print(f"{kills.total()} kills after {time.monotonic() - start:.0f} s", flush=True)
    columns = dict(
        zip(("kills", "acknowledged", "failures"), zip(*rounds, strict=True), strict=True)
    )
    print(dict(kills), {name: sum(column) for name, column in columns.items()})
    if given.ledger:
        with evidence.Ledger(given.ledger) as ledger:
            for name, column in (columns | {f"in {a}": [n] for a, n in kills.items()}).items():
                series = ledger.observe(f"kills/{name}", column, unit="")
                ledger.claim(f"kills/{name}/sum", ledger.reduce("sum", series))
    return int(any(columns["failures"]))


if __name__ == "__main__":
    raise SystemExit(main())
