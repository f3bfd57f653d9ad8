PYTHON ?= python3
# The tests start hundreds of processes, and pip leaves compiling to the first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint clean

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py build/demo

test: .venv-test/installed
	.venv-test/bin/python -m pytest --numprocesses 3 --dist worksteal

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy --strict
	.venv-test/bin/lint-imports

clean:
	rm -rf .venv-demo .venv-test build dist

.venv-test/installed: EXTRAS = [test,lint]
.venv-%/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --no-compile --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@
