"""Small files that would take quadratic time, or crash, if they were read carelessly."""

from pathlib import Path

import pytest

PLAN = "backend: {endpoint: e}\nworkloads:\n  w: {call: 'os:getcwd', period: 1ms, args: %s}\n"
BOMB = ", ".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]" for i in range(1, 40))
CHAIN = ", ".join(f"a{i}: &a{i} [*a{i - 1}]" for i in range(1, 300))
REFUSED = {
    "deep.yaml": ("x: " + "[" * 20000, "200 deep"),
    "two.yaml": ("a: 1\n---\nb: 2\n", "second document, from line 3"),
    "dots.toml": ("a." * 20000 + "a = 1", "200 deep"),
    "quoted.toml": ('["a" . ' + "'a'." * 20000 + "a]", "200 deep"),
    "key.json": ('{"%s": [1]}' % ("k" * 5000), "4096 characters"),
    "evidence.toml": ("x = " + "[" * 3000, "200 deep"),
    "bomb.plan": (PLAN % f"{{a0: &a0 [1], {BOMB}}}", "aliases expand"),
    "chain.plan": (PLAN % f"{{a0: &a0 [1], {CHAIN}}}", "200 deep"),
    "cycle.plan": (PLAN % "&x {a: *x}", "contains itself"),
    "date.plan": ("name: 2020-13-45", "month"),
    "bytes.plan": (PLAN % "{a: !!binary /w==}", "JSON"),
    "option.signers": ("a " + "x" * 40000 + '"" ssh-ed25519 AAAAC3NzaC1lZDI1NTE5', "options"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_by_name(cli, ledger, name):
    ledger.seal()
    Path(name).write_text(REFUSED[name][0])
    command = {
        ".plan": ["qualify", name, "--estimate"],
        ".signers": ["verify", "--trust", name],
    }.get(Path(name).suffix, ["freeze", name, "--set", "p=a"])
    ran = cli(*command)
    assert ran.code == 2 and name in ran.err and REFUSED[name][1] in ran.err


def test_dots_in_strings_and_comments_are_no_key(cli, ledger):
    ledger.claim("a", ledger.declare("a", 2))
    ledger.seal()
    dots = "a." * 300
    Path("c.toml").write_text(f'p = 1\n# {dots}\ns = \'{dots}\'\nt = """\n"{dots}\n{dots}"""\n')
    assert cli("freeze", "c.toml", "--set", "p=a").code == 0


@pytest.mark.parametrize(
    "name, filler",
    [
        ("d.md", "ab12"),
        ("d.md", "]("),
        ("d.tex", "\\begin{verbatim}"),
        ("d.tex", "\\ref["),
        ("d.tex", "\\input{%s}" % ("a" * 300)),
    ],
    ids=lambda text: text[:9],
)
def test_a_marker_after_a_long_run_is_rendered(cli, ledger, name, filler):
    ledger.record("a", [1], unit="s")
    ledger.seal()
    marker = (
        "<!-- evidence: a/min -->" if name == "d.md" else "\\input{d.evidence}\\evidence{a/min}"
    )
    Path(name).write_text(f"{filler * (100_000 // len(filler))}\n\n{marker}\n")
    assert cli("render", name, "--json").json["documents"][0]["bound"] == 1
