name: evidence check
description: Every bound number follows from raw samples, and the ledger's history only grew.
inputs:
  base:
    description: The commit that history must have grown from.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  working-directory:
    description: Where the project's pyproject.toml or evidence.toml is.
    default: .
  junit:
    description: A file to write JUnit XML to.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      id: python
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install evidence
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/evidence"
        "$RUNNER_TEMP/evidence/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Restore what earlier audits proved
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: evidence-${{ runner.os }}-${{ inputs.working-directory }}-${{ github.sha }}
        restore-keys: evidence-${{ runner.os }}-${{ inputs.working-directory }}-
    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        JUNIT: ${{ inputs.junit }}
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        options=(--format github --summary "$GITHUB_STEP_SUMMARY")
        # A branch's first push has a base of all zeros.
        if [[ ! "$BASE" =~ ^0*$ ]]; then
          if ! git rev-parse --quiet --verify --end-of-options "$BASE^{commit}" >/dev/null; then
            git fetch --quiet --no-tags --depth=1 --end-of-options origin "$BASE" && BASE=FETCH_HEAD
          fi
          options+=(--base "$BASE")
        fi
        if [[ -n "$JUNIT" ]]; then options+=(--junit "$JUNIT"); fi
        "$RUNNER_TEMP/evidence/bin/evidence" check "${options[@]}"
    # An audit believes its cache, so only code that was merged may write one. Other events, such as
    # pull_request_target and workflow_run, also run as the default branch.
    - name: Save what this audit proved
      if: >-
        github.event_name == 'push' && steps.cache.outputs.cache-hit != 'true' &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
