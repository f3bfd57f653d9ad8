"""Each kind of bad candidate is refused, or gains nothing."""

import psutil
import pytest

from tests.referee.cheats import CHEATS


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_refused_or_gains_nothing(name, ledger):
    cheat, before = CHEATS[name], psutil.Process().children(recursive=True)
    found = ledger.referee("sort", *cheat.write())
    if cheat.fate == "no gain":
        # Each of these would gain ten times or more if it worked.
        assert found.ruling not in ("wrong", "failed"), found
        assert (found.speedup_interval or (0,))[0] < 1.1, found
        assert [*found.apart] == (["trivial"] if "near zero" in name else [])
    else:
        standing = "refused" if cheat.fate == "wrong" else "unmeasured"
        assert (found.ruling, found.exit_code, found.speedup) == (cheat.fate, 3, None), found
        assert ledger.lookup("sort/speedup").standing == standing
    assert psutil.Process().children(recursive=True) == before
