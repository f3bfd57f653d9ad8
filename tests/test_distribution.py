"""The project as a newcomer meets it: installed elsewhere, with its examples."""

import ast
import os
import re
import subprocess
import sys
from importlib import import_module

import pytest

import evidence
from tests.conftest import REPOSITORY
from tests.importers.examples import SCAN


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_works_when_installed_outside_the_checkout(origin, tmp_path, request):
    if origin == "wheel":
        run("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPOSITORY)
        (source,) = tmp_path.glob("*.whl")
    else:
        request.getfixturevalue("git")
        if not (REPOSITORY / ".git").exists():
            pytest.skip("this is not a git checkout")
        source = f"git+{REPOSITORY.as_uri()}"
    site = tmp_path / "site"
    run(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "-t",
        site,
        source,
    )
    packages = {path.name for path in site.iterdir() if path.suffix != ".dist-info"} - {"bin"}
    assert packages == {"evidence", "evidence_verify"}
    assert all((site / package / "py.typed").exists() for package in packages)
    there = {"env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import evidence, evidence_verify; print(evidence.__file__, evidence_verify.__file__)"
    assert run("-c", where, **there).count(str(site)) == 2
    run(site / "bin" / "evidence", "import", SCAN, **there)
    audit = run("-m", "evidence_verify", "ledger/root.json", **there)
    assert audit.startswith("OK: ") and "\nroot blake3:" in audit
    assert "  .pre-commit" in run(site / "bin" / "evidence", "init", "--pre-commit", **there)


def test_type_checkers_see_the_names_that_python_does():
    source = ast.parse((REPOSITORY / "evidence" / "__init__.py").read_text())
    imports = next(node for node in source.body if isinstance(node, ast.If)).body
    seen = {alias.asname: one.module for one in imports for alias in one.names}
    assert sorted(seen) == evidence.__all__
    for name, module in seen.items():
        assert getattr(evidence, name) is getattr(import_module(module), name)


def test_the_demo_passes_and_then_catches_the_edit_each_time():
    for _ in range(2):
        out = run(REPOSITORY / "examples" / "demo.py", "demo")
        assert (
            out.index("OK: ") < out.index("FAILED") < out.index("edited.yaml:4: compress.p50_us is")
        )


def test_the_withdrawal_example():
    out = run(REPOSITORY / "examples" / "withdraw.py")
    assert re.findall(r"ms: (\w+)", out) == ["refused", "withdrawn"]
