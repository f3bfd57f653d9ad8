name: Tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - name: Keep line ends as they were committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      - name: Lint
        if: runner.os == 'Linux'
        run: make lint
      # A test that needs a program which the runner lacks is skipped, and the last line says so.
      - name: Test
        if: runner.os != 'Windows'
        run: make test
      # The other tests' own scripts are written for a POSIX shell.
      - name: Test on Windows
        if: runner.os == 'Windows'
        shell: bash
        run: |
          python -m venv .venv-test
          .venv-test/Scripts/python -m pip install --editable . hypothesis pytest
          .venv-test/Scripts/python -m pytest tests/windows
