"""A quick start changes nothing for the programs that are timed."""

import sys
from pathlib import Path

import pytest

from tests.conftest import python

MAIN = "from evidence.__main__ import main\nmain()"


@pytest.mark.parametrize("given", [None, "20"])
def test_a_timed_command_has_the_users_own_setting_of_blas(given, monkeypatch):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT")
    if given:
        monkeypatch.setenv("OPENBLAS_THREAD_TIMEOUT", given)
    Path("tell.py").write_text(
        "import os\nopen('seen', 'w').write(str(os.environ.get('OPENBLAS_THREAD_TIMEOUT')))"
    )
    done = python(MAIN, "run", f"{sys.executable} tell.py", "--name", "x", "--runs", 1)
    assert Path("seen").read_text() == str(given), done.stderr


@pytest.mark.parametrize("arguments", [[], ["--help"], ["run", "-h"], ["witness", "soak"]])
def test_help_and_witnesses_load_numpy_in_their_own_way(arguments):
    code = "import sys\nfrom evidence.system import startup\nstartup.prepare(sys.argv[1:])"
    assert python(f"{code}\nprint('numpy' in sys.modules)", *arguments).stdout == "False\n"
