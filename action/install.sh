#!/usr/bin/env bash
# Installs evidence apart from the project, with the Python in $1, and writes the program `step`.
set -euo pipefail
python=$1 home=$RUNNER_TEMP/evidence

# A job may use the action more than once.
if [[ -f "$home/source" && "$(<"$home/source")" == "$GITHUB_ACTION_PATH" ]]; then exit; fi

# setup-python's build looks for libpython where GitHub's own runners have it. Its variable is
# not set for the whole job, where the project's Python would load our library in place of its own.
libraries=
if ! "$python" -I -c '' 2>/dev/null; then
  libraries=$(dirname "$(dirname "$python")")/lib
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries
  if ! "$python" -I -c ''; then
    echo "::error::evidence found no Python that starts here. Put one of 3.11 to 3.14 on PATH in" \
      "an earlier step, as \`apt-get install python3-venv\` does."
    exit 2
  fi
fi

rm -rf "$home/source" "$home/venv"
"$python" -I -m venv "$home/venv"
bin=$home/venv/bin
[[ -d "$bin" ]] || bin=$home/venv/Scripts

# These are meant for the project. A mirror's address and a proxy still count.
unset PIP_CONSTRAINT PIP_REQUIREMENT PIP_NO_BINARY PIP_PREFIX PIP_TARGET PIP_USER PIP_REQUIRE_HASHES
install=("$bin/python" -I -m pip install --quiet --disable-pip-version-check --no-deps)
# A build would fetch tools that the lock does not name, so only wheels are taken.
"${install[@]}" --require-hashes --only-binary=:all: --requirement "$GITHUB_ACTION_PATH/action/requirements.txt"
"${install[@]}" --no-index --no-build-isolation "$GITHUB_ACTION_PATH"

{
  echo '#!/usr/bin/env bash'
  if [[ -n "$libraries" ]]; then
    printf "export LD_LIBRARY_PATH=\${LD_LIBRARY_PATH:+\$LD_LIBRARY_PATH:}%q\n" "$libraries"
  fi
  printf 'exec %q -I -m evidence.exchange.action "$@"\n' "$bin/python"
} >"$home/step"
chmod +x "$home/step"
printf %s "$GITHUB_ACTION_PATH" >"$home/source"
