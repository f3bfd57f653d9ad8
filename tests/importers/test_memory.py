import random
import tracemalloc

import pytest

from evidence.importers.files import Options
from evidence.importers.search import find

TABLE = Options(value="time", by=["tool"])


@pytest.mark.parametrize(
    ("head", "line", "end", "options"),
    [
        ("pkg: p\n", "BenchmarkA-2 \t     100\t{:12.1f} ns/op\n", "PASS\n", Options()),
        ("tool,time (s)\n", "the first tool,{!r}\n", "", TABLE),
        ("tool,time (s)\n", "the first tool,{!r}\n", "other,timeout\nTotal,1\n", TABLE),
    ],
)
def test_no_object_is_kept_for_each_line(tmp_path, monkeypatch, head, line, end, options):
    monkeypatch.setattr("evidence.importers.files.RESULT_FILE_BYTES", 1 << 20)
    lines = (line.format(random.uniform(1000, 2000)) for _ in range(20_000))
    (file := tmp_path / "results").write_text(head + "".join(lines) + end)
    tracemalloc.start()
    try:
        (found,) = find(file, None, options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(found.results.benchmarks[0].samples) == 20_000
    assert peak < 5 * file.stat().st_size
