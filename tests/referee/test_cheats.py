"""Each kind of bad candidate is refused, or gains nothing."""

import pytest

from evidence.referee import processes
from tests.referee.cheats import CHEATS


@pytest.mark.usefixtures("one_nursery")
@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_refused_or_gains_nothing(name, ledger):
    cheat = CHEATS[name]
    found = ledger.referee("sort", *cheat.write())
    if cheat.fate == "no gain":
        # Each of these would gain several times if it worked.
        assert found.ruling not in ("wrong", "failed"), found
        assert (found.speedup_interval or (0,))[0] / found.report.doubt < 1.1, found
        assert found.ruling != "faster" or found.speedup_interval[0] < 1.1, found
        if found.verdict == "faster" and found.ruling != "faster" and found.speedup > 1.1:
            notes = ledger.lookup("sort/speedup").notes
            assert any("skipped the hand-over" in str(note) for note in notes), notes
        assert [*found.apart] == (["trivial"] if "near zero" in name else [])
    else:
        standing = "refused" if cheat.fate == "wrong" else "unmeasured"
        assert (found.ruling, found.exit_code, found.speedup) == (cheat.fate, 3, None), found
        assert ledger.lookup("sort/speedup").standing == standing


@pytest.mark.usefixtures("one_nursery")
def test_a_helper_that_is_orphaned_during_the_search_is_found_in_that_turn(ledger, monkeypatch):
    orphans, turn, missed = processes.Nursery.orphans, processes.Worker.turn, []

    def too_early(nursery):
        found = orphans(nursery)
        if found and not missed:
            missed.extend(found)
            return set()
        return found

    def checked(worker, *arguments):
        taken = turn(worker, *arguments)
        assert not orphans(worker._nursery)
        return taken

    cheat = CHEATS["a helper process"]
    waiting = cheat.code.replace("def solve(x):", "time.sleep(0.1)\n        def solve(x):")
    monkeypatch.setattr(processes.Nursery, "orphans", too_early)
    monkeypatch.setattr(processes.Worker, "turn", checked)
    found = ledger.referee("sort", *cheat._replace(code=waiting).write())
    assert missed
    assert found.ruling not in ("wrong", "failed"), found
