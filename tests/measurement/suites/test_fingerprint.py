"""What counts as a change to a benchmark's own code."""

import importlib.util
from pathlib import Path
from types import SimpleNamespace

import pytest

from evidence.measurement.worker import plugin

FILE = '''
import pytest
from json import dumps

SIZE = 10
TABLE = {}
for i in range(3):
    TABLE[i] = i
UNUSED = 1

def helper():
    return dumps([TABLE] * SIZE)

def data():
    return "fixture"

class TestIt:
    count = 2

    @pytest.mark.parametrize("n", [1])
    def test_it(self, benchmark, n):
        """Words."""
        benchmark(helper, self.count)

    def test_other(self):
        return 4
'''


def prints(name, text, parameter=1):
    (path := Path(f"{name}.py").absolute()).write_text(text)
    spec = importlib.util.spec_from_file_location(name, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    test = SimpleNamespace(
        function=module.TestIt().test_it,
        path=path,
        nodeid="test_it",
        iter_markers=lambda _=None: (),
        callspec=SimpleNamespace(params={"n": parameter}),
        _fixtureinfo=SimpleNamespace(
            name2fixturedefs={"data": [SimpleNamespace(func=module.data)]}
        ),
        get_closest_marker=lambda _: None,
    )
    found = plugin.described(test)
    return found["code"], found["parameters"]


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("benchmark(helper,", "benchmark(int,", True),
        ("SIZE = 10", "SIZE = 1", True),
        ("range(3)", "range(2)", True),
        ("UNUSED = 1", "TABLE.clear()", True),
        ("dumps([", "repr([", True),
        ('"fixture"', '""', True),
        ("count = 2", "count = 1", True),
        ("UNUSED = 1", "UNUSED = 2\n\n# a comment", False),
        ("import dumps", "import dumps, loads", False),
        ("return 4", "return 5", False),
        ("Words.", "Other words.", False),
        ('"n", [1])', '"n", [1, 2])\n    @pytest.mark.filterwarnings("ignore")', False),
        ("(helper, self.count)", "(\n            helper, self.count,\n        )", False),
    ],
)
def test_an_edit(old, new, counts):
    assert old in FILE
    assert (prints("base", FILE) != prints("head", FILE.replace(old, new))) is counts


def test_parameters_count_by_their_data_and_not_by_their_address():
    assert prints("base", FILE, [1, {"a": 2}]) != prints("head", FILE, [1, {"a": 3}])
    assert prints("base", FILE, [object()]) == prints("head", FILE, [object()])
