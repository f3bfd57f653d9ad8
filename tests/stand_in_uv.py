"""uv's part in a written workflow, without a network: what is to be installed is there already."""

import sys
import sysconfig
from pathlib import Path

# `uv pip install NAME` and `-r FILE` write a module for each package whose name starts with "made".
_PROGRAM = """#!{python}
import re, sys, venv
from pathlib import Path

if sys.argv[1] == "venv":
    folder = Path([".venv", *sys.argv[sys.argv.index("--python") + 2 :]][-1])
    if folder.exists() and "--allow-existing" not in sys.argv:
        sys.exit("error: A virtual environment already exists")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "ours.pth").write_text({libraries!r})
else:
    (site,) = Path(".venv").glob("lib/*/site-packages")
    asked = " ".join(Path(x).read_text() if x.endswith(".txt") else x for x in sys.argv[2:])
    if "absent" in asked:
        sys.exit("error: absent was not found in the package registry")
    for name in re.findall(r"made\\w*", asked):
        (site / f"{{name}}.py").touch()
"""


def install(folder, libraries=None):
    libraries = str(libraries or sysconfig.get_path("purelib"))
    (uv := Path(folder, "uv")).write_text(
        _PROGRAM.format(python=sys.executable, libraries=libraries)
    )
    uv.chmod(0o755)
