name: evidence
description: >-
  Checks that every bound number follows from raw samples, judges a pull request's benchmarks, and
  keeps their history.
inputs:
  base:
    description: The commit that history must have grown from, and that a suite is compared with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  working-directory:
    description: Where the project's pyproject.toml or evidence.toml is.
    default: .
  junit:
    description: A file to write JUnit XML to.
    default: ""
  check:
    description: >-
      Whether to run `evidence check`: true or false. By default it runs unless a suite, `measure`
      or `comment-on-run` is given.
    default: ""
  pytest:
    description: pytest's arguments for a suite of benchmarks, to compare it with the base.
    default: ""
  asv:
    description: For a suite of ASV's instead, true or the path of its config.
    default: ""
  bench:
    description: A regular expression that selects among ASV's benchmarks.
    default: ""
  suite:
    description: For any other harness instead, its command, such as `go test -bench . ./...`.
    default: ""
  fail-if-slower:
    description: How much slower a benchmark may become. If this is empty, there is no gate.
    default: 5%
  allow-changed:
    description: Whether a removed, newly skipped or changed benchmark may pass.
    default: "false"
  setup:
    description: A command that builds each checked-out revision.
    default: ""
  copy:
    description: Untracked files to copy into each checked-out revision, one on each line.
    default: ""
  python:
    description: The Python that runs pytest or ASV. By default, one that `setup` made, or that on PATH.
    default: ""
  max-time:
    description: When to give up on undecided benchmarks, such as 10min.
    default: ""
  name:
    description: The suite's name. Each name has its own comment and artifact.
    default: pr
  comment:
    description: Whether the job that compares also posts the comment, where its token allows that.
    default: "true"
  comment-on-run:
    description: In a workflow_run job, the id of the run whose ledger is to be commented on.
    default: ""
  token:
    description: For the comment, and for the artifact of another run.
    default: ${{ github.token }}
  measure:
    description: >-
      A script that records in the ledger. The ledger's branch is pulled before it, and pushed after
      it if this is a push to the default branch.
    default: ""
  signing-key:
    description: An SSH private key, with which that push is signed.
    default: ""
  pages:
    description: Whether a push to the default branch publishes the dashboard on GitHub Pages.
    default: "false"
outputs:
  page-url:
    description: Where the dashboard was published.
    value: ${{ steps.pages.outputs.page_url }}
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
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        "$bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Restore what earlier audits proved
      id: cache
      if: inputs.comment-on-run == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: evidence-${{ runner.os }}-${{ inputs.working-directory }}-${{ github.sha }}
        restore-keys: evidence-${{ runner.os }}-${{ inputs.working-directory }}-

    - name: Pull and measure
      if: inputs.measure != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MEASURE: ${{ inputs.measure }}
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        "$bin/evidence" pull
        # Last on PATH, so that `python` and `pytest` stay the project's own.
        PATH="$PATH:$(cd "$bin" && pwd)" bash -eo pipefail -c "$MEASURE"
    - name: Push
      if: >-
        inputs.measure != '' && github.event_name == 'push' &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        KEY: ${{ inputs.signing-key }}
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        command=("$bin/evidence" push)
        if [[ -n "$KEY" ]]; then
          file=$(mktemp)
          trap 'rm -f "$file"' EXIT
          printf '%s\n' "$KEY" >"$file"
          command+=(--key "$file")
        fi
        KEY='' "${command[@]}"
    - name: Show the trends
      if: inputs.measure != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        printf '### Benchmarks by commit\n\n' >>"$GITHUB_STEP_SUMMARY"
        # Indented, it is a block of code that no name can end. A summary has a limit of size.
        "$bin/evidence" trend | sed -n '1,1000s/^/    /p' >>"$GITHUB_STEP_SUMMARY"

    - name: Check
      if: >-
        inputs.check == 'true' ||
        (inputs.check == '' && inputs.pytest == '' && inputs.asv == '' && inputs.suite == '' &&
        inputs.measure == '' && inputs.comment-on-run == '')
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        JUNIT: ${{ inputs.junit }}
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        options=(--format github --summary "$GITHUB_STEP_SUMMARY")
        # A branch's first push has a base of all zeros.
        if [[ ! "$BASE" =~ ^0*$ ]]; then
          if ! git rev-parse --quiet --verify --end-of-options "$BASE^{commit}" >/dev/null; then
            git fetch --quiet --no-tags --depth=1 --end-of-options origin "$BASE" && BASE=FETCH_HEAD
          fi
          options+=(--base "$BASE")
        fi
        if [[ -n "$JUNIT" ]]; then options+=(--junit "$JUNIT"); fi
        "$bin/evidence" check "${options[@]}"
    # An audit believes its cache, so only code that was merged may write one. Other events, such as
    # workflow_run, also run as the default branch.
    - name: Save what this audit proved
      if: >-
        github.event_name == 'push' && steps.cache.outputs.cache-hit != 'true' &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Write the site
      id: site
      if: >-
        inputs.pages == 'true' && github.event_name == 'push' &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        EVIDENCE_CACHE: ${{ runner.temp }}/evidence-cache
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        "$bin/evidence" report --site="$RUNNER_TEMP/evidence-site" \
          --repository="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
    - name: Upload the site
      if: steps.site.outcome == 'success'
      uses: actions/upload-pages-artifact@v3
      with:
        path: ${{ runner.temp }}/evidence-site
    - name: Publish the site
      id: pages
      if: steps.site.outcome == 'success'
      uses: actions/deploy-pages@v4
      with:
        token: ${{ inputs.token }}

    - name: Compare
      id: compare
      if: inputs.pytest != '' || inputs.asv != '' || inputs.suite != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
        ARGUMENTS: ${{ inputs.pytest }}
        ASV_CONFIG: ${{ inputs.asv }}
        BENCH: ${{ inputs.bench }}
        SUITE: ${{ inputs.suite }}
        NAME: ${{ inputs.name }}
        LIMIT: ${{ inputs.fail-if-slower }}
        ALLOW_CHANGED: ${{ inputs.allow-changed }}
        SETUP: ${{ inputs.setup }}
        COPY: ${{ inputs.copy }}
        PYTHON: ${{ inputs.python }}
        MAX_TIME: ${{ inputs.max-time }}
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        if [[ "$GITHUB_EVENT_NAME" == pull_request_target ]]; then
          echo "::error::This would run a fork's code with a token that can write. Use the event pull_request."
          exit 2
        fi
        if [[ "$BASE" =~ ^0*$ ]]; then
          echo "::error::This event has no base to compare with. Give the input 'base'."
          exit 2
        fi
        # GitHub checks out a merge with the base branch, which may have moved since the event.
        read -r first second _ <<<"$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
        if [[ "$BASE" == "$EVENT_BASE" && "$second" == "$EVENT_HEAD" ]]; then BASE=$first; fi
        if ! git rev-parse --quiet --verify --end-of-options "$BASE^{commit}" >/dev/null; then
          git fetch --quiet --no-tags --depth=1 --end-of-options origin "$BASE" && BASE=FETCH_HEAD
        fi
        BASE=$(git rev-parse --verify --end-of-options "$BASE^{commit}")
        if [[ -z "$EVENT_HEAD" ]]; then
          BASE="$BASE^0"
        elif [[ "$BASE" != "$first" && "$(git rev-parse --is-shallow-repository)" == true ]]; then
          # The branch itself is checked out, and only its history shows where it began.
          git fetch --quiet --no-tags --unshallow origin "$BASE" "$(git rev-parse HEAD)"
        fi
        comment="$RUNNER_TEMP/evidence-comment.md"
        rm -rf "$comment" "$RUNNER_TEMP/evidence-suite"
        # With ^0, what earlier steps have changed in the working tree does not count.
        options=(--rev="$BASE" --rev='HEAD^0' --name="$NAME" --markdown="$comment")
        if [[ -n "$ARGUMENTS" ]]; then options+=(--pytest="$ARGUMENTS"); fi
        if [[ "$ASV_CONFIG" == true ]]; then ASV_CONFIG=.; fi
        if [[ -n "$ASV_CONFIG" ]]; then options+=(--asv="$ASV_CONFIG"); fi
        if [[ -n "$BENCH" ]]; then options+=(--bench="$BENCH"); fi
        if [[ -n "$SUITE" ]]; then options+=(--suite="$SUITE"); fi
        if [[ -n "$LIMIT" ]]; then options+=(--fail-if-slower="$LIMIT"); fi
        if [[ "$ALLOW_CHANGED" == true ]]; then options+=(--allow-changed); fi
        if [[ -n "$SETUP" ]]; then options+=(--setup="$SETUP"); fi
        while read -r file; do
          if [[ -n "$file" ]]; then options+=(--copy="$file"); fi
        done <<<"$COPY"
        if [[ -n "$PYTHON" ]]; then options+=(--python="$PYTHON"); fi
        if [[ -n "$MAX_TIME" ]]; then options+=(--max-time="$MAX_TIME"); fi
        code=0
        "$bin/evidence" compare "${options[@]}" --ledger="$RUNNER_TEMP/evidence-suite" || code=$?
        if [[ -f "$comment" ]]; then
          cat "$comment" >>"$GITHUB_STEP_SUMMARY"
          echo recorded=true >>"$GITHUB_OUTPUT"
        fi
        exit "$code"
    - name: Keep the suite's ledger
      if: ${{ !cancelled() && steps.compare.outputs.recorded == 'true' }}
      uses: actions/upload-artifact@v4
      with:
        name: evidence-${{ inputs.name }}
        path: ${{ runner.temp }}/evidence-suite
        overwrite: true
    - name: Take the other run's ledger
      if: inputs.comment-on-run != ''
      uses: actions/download-artifact@v4
      with:
        name: evidence-${{ inputs.name }}
        path: ${{ runner.temp }}/evidence-suite
        run-id: ${{ inputs.comment-on-run }}
        github-token: ${{ inputs.token }}
    # The token of a fork's pull request, or of Dependabot's, can only read.
    - name: Comment
      if: >-
        (success() && inputs.comment-on-run != '') ||
        (!cancelled() && steps.compare.outputs.recorded == 'true' && inputs.comment == 'true' &&
        github.event.pull_request.head.repo.full_name == github.repository &&
        github.actor != 'dependabot[bot]')
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        NAME: ${{ inputs.name }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        bin="$RUNNER_TEMP/evidence/bin"
        [[ -d "$bin" ]] || bin="$RUNNER_TEMP/evidence/Scripts"
        command=("$bin/evidence" comment --post --ledger="$RUNNER_TEMP/evidence-suite" -- "$NAME")
        if [[ "$GITHUB_EVENT_NAME" == workflow_run ]]; then
          "${command[@]}" >>"$GITHUB_STEP_SUMMARY"
        else
          # The gate's answer stands whether or not it could be posted.
          "${command[@]}" >/dev/null || echo "::warning::The comment could not be posted."
        fi
