"""How Windows' commands are read and written, which is the same on any system."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.system.hosts.windows_commands import as_posix, find, line_of, quoted


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"pytest tests\bench\ -q", ["pytest", "tests\\bench\\", "-q"]),
        (r'"C:\Program Files\a.exe" \\host\share', [r"C:\Program Files\a.exe", r"\\host\share"]),
        (r'python -c "print(\"a\")" "b\\"', ["python", "-c", 'print("a")', "b\\"]),
        (r"""-k 'a\b or c' "O'Brien\x's" """, ["-k", r"a\b or c", r"O'Brien\x's"]),
    ],
)
def test_a_backslash_stands_for_itself(command, words):
    assert shlex.split(as_posix(command)) == words


@given(st.lists(st.text("a \\\"'&", max_size=6), max_size=4))
def test_quoted_words_are_read_back(words):
    assert shlex.split(as_posix(" ".join(map(quoted, words)))) == words


def test_cmd_gets_its_command_as_it_was_written():
    assert line_of(["cmd", "/d", "/s", "/c", 'a "b c" > d']) == 'cmd /d /s /c "a "b c" > d"'
    assert line_of(["a.cmd", "b&c", ""]) == 'a.cmd "b&c" ""'


def test_a_program_is_sought_in_the_checkout_and_not_in_our_folder(tmp_path):
    (checkout := tmp_path / "checkout").mkdir()
    (tmp_path / "bench.exe").touch()
    assert find("bench", checkout, "") is None
    (checkout / "bench.cmd").touch()
    assert find("bench", checkout, str(tmp_path)) == str(checkout / "bench.cmd")
