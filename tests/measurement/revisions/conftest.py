"""Projects whose commands say which code they ran."""

import os
import sys
import textwrap
import venv
import zipfile
from pathlib import Path

import pytest

import evidence
from evidence.measurement import engine
from evidence.measurement.commands import Command
from evidence.measurement.workload import Sample


class Repository:
    def __init__(self, git, cli, outside):
        self.git, self.cli, self.outside = git, cli, outside
        git("init", "-q", "-b", "main")
        Path(".gitignore").write_text("ledger\n__pycache__\n*.so\n")
        venv.create(outside / "env", symlinks=True)
        self.python, self.site = outside / "env/bin/python", next(outside.glob("env/lib/*/site-*"))

    def write(self, files, folder=Path()):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "a change")
        return self.git("rev-parse", "HEAD")

    def install(self, name, version, files, source=None):
        """What pip leaves."""
        self.write(_distribution(name, version, files), self.site)
        if source:
            origin = f'{{"dir_info": {{}}, "url": "{Path(source).absolute().as_uri()}"}}'
            (self.site / f"{name}-{version}.dist-info/direct_url.json").write_text(origin)

    def publish(self, name, version, files, requires=""):
        with zipfile.ZipFile(self.outside / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in _distribution(name, version, files, requires).items():
                wheel.writestr(path, text)

    def use_our_tools(self):
        """pip and setuptools."""
        ours = Path(pytest.importorskip("pip").__file__).parents[1]
        for entry in ours.iterdir():
            if entry.name.startswith(("pip", "setuptools", "_distutils", "distutils", "wheel")):
                (self.site / entry.name).symlink_to(entry)

    def gate(self, code="", *options, revisions=("HEAD~", "HEAD"), command=None):
        """`code` may call `say`. Returns what was printed, and all that was said."""
        (said := self.outside / "said").write_text("")
        start = f"say = lambda x: print(x, file=open({str(said)!r}, 'a'))"
        command = command or f'{self.python} -c "{start}; {code}"'
        chosen = [f"--rev={revision}" for revision in revisions]
        ran = self.cli("compare", command, *chosen, "--fail-if-slower=5%", "--name=pr", *options)
        return ran, set(said.read_text().split())

    def doubt(self, ran):
        """Of a gate that the times alone would have passed."""
        assert (ran.code, evidence.verify().claims["pr/gate"].value) == (4, "undecided"), ran
        return ran.out.splitlines()[0].partition(". But ")[2]


def _distribution(name, version, files, requires=""):
    info = f"{name}-{version}.dist-info"
    needs = f"Requires-Dist: {requires}\n" if requires else ""
    made = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return made | {f"{info}/RECORD": "".join(f"{file},,\n" for file in (*made, f"{info}/RECORD"))}


@pytest.fixture
def repository(git, cli, blind, monkeypatch, tmp_path_factory):
    """Only a command's trials are run, and all its turns take the same time. No index is asked."""
    outside = tmp_path_factory.mktemp("outside")
    monkeypatch.setattr(engine, "FEWEST_PAIRS", 6)
    monkeypatch.setattr(Command, "sample", lambda _: Sample(1.0, 1.0, 1.0, alone=True))
    monkeypatch.setattr(Command, "extras", lambda _: {})
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(outside)}.items():
        monkeypatch.setenv(name, value)
    folders = (one for one in os.get_exec_path() if not Path(one, "uv").exists())
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(sys.executable).parent), *folders, os.defpath])
    )
    return Repository(git, cli, outside)
