from hypothesis import given
from hypothesis import strategies as st

from evidence.text import names


@given(st.sets(st.text("ab1/[", max_size=5)), st.text("ab1/[*", max_size=4))
def test_the_index_finds_what_a_search_of_all_names_does(known, pattern):
    assert names.NameIndex(known).matching(pattern) == names.matching(pattern, known)


def test_a_pattern_is_tried_only_on_names_that_start_or_end_like_it(monkeypatch):
    match, tried = names.fnmatchcase, []
    monkeypatch.setattr(names, "fnmatchcase", lambda *given: tried.append(1) or match(*given))
    index = names.NameIndex({f"suite/b{i}/{op}" for i in range(100) for op in ("median", "mad")})
    assert index.matching("suite/b7/med*") == index.matching("*/b7/median") == ["suite/b7/median"]
    assert len(tried) == 2
