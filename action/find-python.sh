#!/usr/bin/env bash
# Names a Python on PATH that can run evidence, if there is one. That which setup-python brings is
# built for Ubuntu, and may not start in a container or on a self-hosted runner.
set -euo pipefail

# The lock has wheels for these versions, and venv needs ensurepip, which Debian ships apart.
fits='
import ensurepip, ssl, sys, sysconfig
is_usual = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
sys.exit(not (is_usual and sys.maxsize > 2**32 and (3, 11) <= sys.version_info < (3, 15)))'

for name in python3.13 python3.12 python3.14 python3.11 python3 python; do
  while read -r python; do
    if "$python" -I -c "$fits" </dev/null 2>/dev/null; then
      echo "python-path=$python" >>"$GITHUB_OUTPUT"
      exit
    fi
  done < <(type -aP "$name")
done
