from pathlib import Path

import pytest

from evidence import InputError, import_results
from tests.conftest import shared
from tests.importers.examples import CLEAN, imported, one, written

OPTIONS = {"value": "time", "by": ["tool", "size"]}


def read(ledger, text, encoding=None, **options):
    file = written(text.encode(encoding or "utf-8"), "t.csv")
    claims = imported(ledger, file, encoding=encoding, **OPTIONS | options)
    return {name: (c.value, c.samples) for name, c in claims.items() if name.endswith("/max")}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Results of Monday,,\nsep=,\n" + CLEAN + "Total,,1236.75\nall done\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("1234.5", "1,234.5"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1 234,5"').replace("0.25", '"0,25"'),
        CLEAN.replace(",", " , ").replace("tool", " TOOL").replace("time (ms)", "Time (MS)"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ms)", "ms)\n,-,ms"),
        CLEAN.replace(" (ms)", "\n,[kB],[ms]"),
        "Time\n" + CLEAN + "Mean,,412.25\nMax,,1234.5\n",
        CLEAN.replace("b,", "[info] next tool\ntool,size,time (ms)\nb,"),
    ],
)
def test_a_table_as_people_save_it(ledger, text):
    assert read(ledger, text) == {
        "a/size=1/time/max": (1.2345, 2),
        "b/size=1/time/max": (0.00025, 1),
    }


def test_another_encoding_must_be_named(ledger):
    text = CLEAN.replace("b,", "é,")
    assert "é/size=1/time/max" in read(ledger, text, "utf-16")
    with pytest.raises(InputError, match="--encoding"):
        import_results(ledger, written(text.encode("cp1252")), **OPTIONS)


def test_a_cell_without_a_number_spoils_only_its_group(ledger):
    assert read(ledger, CLEAN + "b,1,timeout\n")["b/size=1/time/max"] == (None, 0)
    assert "'timeout'" in ledger.lookup("b/size=1/time/median").reason


def test_labels_that_look_the_same_are_one_group(ledger):
    text = "tool,time (s)\n\xe9 x,1\ne\u0301\xa0x,2\n"
    assert read(ledger, text, by=["tool"]) == {"\xe9 x/time/max": (2, 2)}


@pytest.mark.parametrize("other", ["A", "a.", "\uff41"])
def test_labels_that_look_alike_are_named(cli, other):
    file = written(f"tool,time (s)\na,1\n{other},2\nb,3\n".encode(), "t.csv")
    ran = cli("import", file, "--value", "time", "--by", "tool", "--json")
    assert ran.json["files"][0]["notes"] == [
        f"'a/time' and '{other}/time' look alike, and were kept apart"
    ]


def test_one_column_and_bytes(ledger, cli):
    assert read(ledger, "time\n1,5\n2,25\n", by=[], unit="s") == {"time/max": (2.25, 2)}
    assert read(ledger, "time\n5,000,000\n", by=[], unit="bytes") == {"time/max": (5e6, 1)}
    assert "5 MB" in cli("show", "time").out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"value": None, "by": []}, "--value; its columns are 'tool', 'size'"),
        (CLEAN, {"value": "speed"}, "no column 'speed'"),
        (CLEAN, {"by": ["host"]}, "no column 'host'; its columns are 'tool'"),
        (CLEAN.replace("ms)", "ms)\n,,s"), {}, "the row under it says 's'"),
        (CLEAN.replace(" (ms)", ""), {}, "give --unit"),
        (CLEAN, {"unit": "s"}, "header says 'ms'"),
        (
            'tool,size,time (ms)\na,1,"1,234"\n',
            {},
            "line 2: '1,234' may hold thousands: give --decimal",
        ),
        ("tool;size;time (ms)\na;1;1.234\n", {}, "--decimal"),
        (CLEAN.replace("0.25", "0,25"), {}, "line 3 has more cells"),
        (CLEAN.replace("0.25", '"0,25"'), {}, "line 3: '0,25' is not a number"),
        (CLEAN.replace("0.25", "3 kB"), {}, "line 3 is in 'kB', which cannot be converted"),
        (CLEAN.replace("0.25", "1m30s"), {}, "line 3: '1m30s' is not a number"),
        ("tool,size,time (ms)\n", {}, "no benchmarks"),
    ],
)
def test_what_is_ambiguous_names_the_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        import_results("ledger", written(text.encode()), **OPTIONS | options)
    assert not Path("ledger").exists()


def test_the_decimal_mark_can_be_given(ledger):
    text = "tool;size;time (s)\na;1;1,234\n"
    assert [read(ledger, text, decimal=mark)["a/size=1/time/max"][0] for mark in ",."] == [
        1.234,
        1234,
    ]


@pytest.mark.parametrize(
    ("header", "found"),
    [("time_ms", ("time/max", 0.002, "s")), ("MB/s", ("mb/s/max", 2, "MB/s"))],
)
def test_the_unit_in_a_header(ledger, header, found):
    claim = imported(ledger, written(f"{header}\n2\n".encode()), value=header)[found[0]]
    assert (claim.value, claim.unit) == found[1:]


@pytest.mark.parametrize("header", ["tokens_s", "ops per sec", "mb_s"])
def test_a_rate_is_not_taken_for_seconds(ledger, header):
    with pytest.raises(InputError, match="give --unit"):
        imported(ledger, written(f"{header}\n2\n".encode()), value=header)


def test_a_benchmark_may_be_named_sum(ledger):
    assert read(ledger, CLEAN + "sum,1,3\nsum,1,4\n")["sum/size=1/time/max"] == (0.004, 2)


def test_real_tables(ledger):
    raw = shared("results/csv/ripgrep-raw.csv")
    claim = imported(ledger, raw, value="duration", by=["benchmark", "name"], unit="s")[
        "linux_alternates/rg (ignore)/duration/median"
    ]
    assert (claim.value, claim.samples) == (0.30042552947998047, 3)
    claims = imported(
        ledger, shared("results/csv/megago.csv"), value="execution time", by="size set 1"
    )
    assert claims["size set 1=50/execution time/max"].value == 2.526761054992676


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time,unit\n2,ms\n3000,us\n", {}),
        ("time,Unit\n2,ms/op\n3000000,ns/op\n", {"unit": "ns"}),
        ("time,time_unit,size unit\n2,ms,kB\n3,ms,MB\n", {}),
        ("time\n2 ms\n3000µs\n", {}),
        ('x;time\na;"2,000.0 us"\nb;3 MS\n', {"unit": "ns"}),
        ("time (ms)\n2\n0.003 s\n", {}),
        ("time (ms),unit\n2,kB\n3,kB\n", {}),
        ("time,unit\n2,sales\n3,legal\n", {"unit": "ms"}),
    ],
)
def test_units_in_a_column_or_in_cells(text, options):
    claims = one(text, value="time", **options).claims
    assert [claims[f"time/{op}"].value for op in ("min", "max")] == pytest.approx([0.002, 0.003])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('t (s),note\n1,ok\n2,"warm\n30,ok\n40,ok\n', "line 3 opens a quote"),
        ('t (s),note\n1,"warm\n30,ok\n40,"cold"\n', "line 2 opens a quote"),
        ('t (s),note\n1,ok\n2,"war', "line 3 opens a quote"),
        ("n,t (s),note\na,100,ok\nb,10", "cut short within line 3"),
        ("t (s)\n1\n\0\0\0", "zero bytes"),
        ("t (s),unit\n1,ms\n", "the column 'unit' says 'ms'"),
    ],
)
def test_no_row_is_lost_or_misread_in_silence(text, message):
    with pytest.raises(InputError, match=message):
        one(text, value="t")


def test_a_quoted_cell_may_span_lines():
    found = one('t (s),note\n1,"a\n30,ok" \n2,"b" \n', value="t")
    assert (found.claims["t/max"].samples, found.note_codes) == (2, ("rows-joined",))
