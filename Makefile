PYTHON ?= python3
# The tests start hundreds of processes, and pip leaves compiling to the first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-gpu lint page lock clean

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py build/demo

test: .venv-test/installed node_modules/installed
	.venv-test/bin/python -m pytest --numprocesses 3 --dist worksteal

# It installs nothing, since a machine with a GPU often has no network and a torch of its own.
test-gpu:
	$(PYTHON) -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "torch finds no GPU")'
	rm -rf build/gpu
	$(PYTHON) -m pytest tests/gpu; tests=$$?; $(PYTHON) benchmarks/gpu.py build/gpu; figures=$$?; \
		$(PYTHON) -m evidence verify build/gpu/root.json && exit $$((tests | figures))

lint: .venv-test/installed node_modules/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy --strict
	.venv-test/bin/lint-imports
	npm run --silent lint

page: node_modules/installed
	npm run --silent build:page

# What the action installs. It builds evidence with hatchling.
lock:
	echo hatchling | uv pip compile pyproject.toml - --extra sigstore --universal --python-version 3.11 \
		--only-binary :all: --generate-hashes --no-header --no-annotate --quiet --output-file action/requirements.txt

clean:
	rm -rf .venv-demo .venv-test node_modules build dist

# Without Node, the tests that need it are skipped.
node_modules/installed: package-lock.json
	@if command -v npm >/dev/null; then npm ci --silent --no-audit --no-fund && touch $@; fi

.venv-test/installed: EXTRAS = [test,lint]
.venv-%/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --no-compile --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@
