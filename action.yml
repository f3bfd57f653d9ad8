name: evidence
description: >-
  Checks that every bound number follows from raw samples, judges a pull request's benchmarks, and
  keeps their history.
inputs:
  pytest:
    description: pytest's arguments for a suite of benchmarks, to compare it with the base.
    default: ""
  asv:
    description: For a suite of ASV's instead, true or the path of its config.
    default: ""
  suite:
    description: For any other harness instead, its command, such as `go test -bench . ./...`.
    default: ""
  command:
    description: A command to time as a whole, instead of a suite.
    default: ""
  bench:
    description: A regular expression that selects among ASV's benchmarks.
    default: ""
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
  show-output:
    description: Whether what the benchmarks print goes to the job's log.
    default: "false"
  options:
    description: Any other options of `evidence compare`, or of `evidence run`, quoted as in a shell.
    default: ""
  name:
    description: Each name has its own comment and artifact. By default, pr and the values of the matrix.
    default: ""
  base:
    description: The commit that history must have grown from, and that a suite is compared with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  working-directory:
    description: Where the project's pyproject.toml or evidence.toml is.
    default: .
  fail-if-slower:
    description: How much slower a benchmark may become. If this is empty, time is not gated.
    default: 5%
  fail-if-larger:
    description: How much more memory a benchmark may take. If this is empty, memory is not gated.
    default: ""
  label:
    description: The pull request's label that lets a removed, newly skipped or changed benchmark pass.
    default: benchmarks changed
  allow-changed:
    description: Whether such a benchmark may pass without the label.
    default: "false"
  comment:
    description: Whether the job that compares also posts the comment, where its token allows that.
    default: "true"
  comment-on-run:
    description: In a workflow_run job, the id of the run whose results are to be commented on.
    default: ""
  token:
    description: For git's fetches and pushes, the label, the comment, another run's artifacts, the attestation and Pages.
    default: ${{ github.token }}
  history:
    description: Whether to add this commit to the suite's history, instead of comparing it with the base.
    default: "false"
  commits:
    description: For `history`, a range of commits to fill in, such as v1.0..HEAD.
    default: ""
  measure:
    description: A script that records in the ledger, for a history that `history` cannot measure.
    default: ""
  signing-key:
    description: An SSH private key, with which each push of the ledger is signed.
    default: ""
  attest:
    description: Whether to sign the ledger's head through Sigstore. It needs a job that measures nothing.
    default: "false"
  pages:
    description: Whether to publish the dashboard on GitHub Pages.
    default: "false"
  check:
    description: Whether to run `evidence check`. By default it runs if the action has nothing else to do.
    default: ""
  junit:
    description: A file to write the check's JUnit XML to.
    default: ""
outputs:
  page-url:
    description: Where the dashboard was published.
    value: ${{ steps.pages.outputs.page_url }}
# What each step does is in evidence/exchange/action. The plan says which of them run.
runs:
  using: composite
  steps:
    - name: Find a Python
      id: found
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/find-python.sh"
    - name: Fetch a Python
      id: fetched
      if: steps.found.outputs.python-path == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install evidence
      shell: bash
      env:
        FOUND: ${{ steps.found.outputs.python-path || steps.fetched.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" "$FOUND"
    - name: Plan
      id: plan
      shell: bash
      env:
        INPUT_PYTEST: ${{ inputs.pytest }}
        INPUT_ASV: ${{ inputs.asv }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BENCH: ${{ inputs.bench }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_COPY: ${{ inputs.copy }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_SHOW_OUTPUT: ${{ inputs.show-output }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_FAIL_IF_SLOWER: ${{ inputs.fail-if-slower }}
        INPUT_FAIL_IF_LARGER: ${{ inputs.fail-if-larger }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_ALLOW_CHANGED: ${{ inputs.allow-changed }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_ON_RUN: ${{ inputs.comment-on-run }}
        INPUT_HISTORY: ${{ inputs.history }}
        INPUT_COMMITS: ${{ inputs.commits }}
        INPUT_MEASURE: ${{ inputs.measure }}
        INPUT_ATTEST: ${{ inputs.attest }}
        INPUT_PAGES: ${{ inputs.pages }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_JUNIT: ${{ inputs.junit }}
        MATRIX: ${{ toJSON(matrix) }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" plan'
    - name: Restore what earlier audits proved
      id: cache
      if: steps.plan.outputs.cache-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: ${{ steps.plan.outputs.cache-key }}${{ github.sha }}
        restore-keys: ${{ steps.plan.outputs.cache-key }}

    # A step that runs the project's code has no token, so this one fetches what it needs.
    - name: Fetch
      id: fetch
      if: steps.plan.outputs.measure == 'true' || steps.plan.outputs.compare == 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" fetch'

    - name: Measure
      id: measure
      if: steps.plan.outputs.measure == 'true'
      shell: bash
      run: '"$RUNNER_TEMP/evidence/step" measure'
    # A benchmark that fails does not cost the others their history.
    - name: Push
      id: push
      if: ${{ !cancelled() && steps.measure.outputs.recorded == 'true' && steps.plan.outputs.is-merged == 'true' }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        SIGNING_KEY: ${{ inputs.signing-key }}
      run: '"$RUNNER_TEMP/evidence/step" push'
    # Through the run and not the branch, to which others can push too.
    - name: Pass on what was pushed
      if: ${{ !cancelled() && steps.push.outcome == 'success' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.pushed }}${{ steps.push.outputs.suffix }}
        path: ${{ runner.temp }}/evidence-pushed
    - name: Show the trends
      if: ${{ !cancelled() && steps.measure.outputs.recorded == 'true' }}
      shell: bash
      run: '"$RUNNER_TEMP/evidence/step" trends'

    - name: Check
      if: steps.plan.outputs.check == 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" check'
    # An audit believes its cache, so only code that was merged may write one.
    - name: Save what this audit proved
      if: >-
        steps.plan.outputs.cache-key != '' && steps.plan.outputs.is-merged == 'true' &&
        steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/evidence-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Take what this run pushed
      if: steps.plan.outputs.attest == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ steps.plan.outputs.pushed }}*
        path: ${{ runner.temp }}/evidence-pushed
    - name: Audit the head
      id: head
      if: steps.plan.outputs.attest == 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" head'
    - name: Attest the head
      id: attest
      if: steps.head.outcome == 'success'
      uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
      with:
        subject-name: ${{ steps.head.outputs.subject_name }}
        subject-digest: ${{ steps.head.outputs.subject_digest }}
        predicate-type: ${{ steps.head.outputs.predicate_type }}
        predicate: ${{ steps.head.outputs.predicate }}
        github-token: ${{ inputs.token }}
    - name: Keep the attestation
      if: steps.attest.outcome == 'success'
      shell: bash
      env:
        BUNDLE: ${{ steps.attest.outputs.bundle-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        SIGNING_KEY: ${{ inputs.signing-key }}
      run: '"$RUNNER_TEMP/evidence/step" keep'

    - name: Write the site
      id: site
      if: ${{ !cancelled() && steps.plan.outputs.pages == 'true' && (success() || steps.push.outcome == 'success') }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" site'
    # Pages refuses a run that has two artifacts of one name, as it would after a re-run.
    - name: Upload the site
      id: upload
      if: ${{ !cancelled() && steps.site.outcome == 'success' }}
      uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
      with:
        name: github-pages-${{ github.run_attempt }}
        path: ${{ runner.temp }}/evidence-site
    - name: Publish the site
      id: pages
      if: ${{ !cancelled() && steps.upload.outcome == 'success' }}
      uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
      with:
        artifact_name: github-pages-${{ github.run_attempt }}
        token: ${{ inputs.token }}

    - name: Compare
      id: compare
      if: steps.plan.outputs.compare == 'true'
      shell: bash
      env:
        BASELINE: ${{ steps.fetch.outputs.baseline }}
      run: '"$RUNNER_TEMP/evidence/step" compare'
    - name: Comment
      if: ${{ !cancelled() && steps.compare.outputs.recorded == 'true' && steps.plan.outputs.comment == 'true' }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" comment'
    - name: Keep the samples
      if: ${{ !cancelled() && steps.compare.outputs.recorded == 'true' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ runner.temp }}/evidence-suite
        overwrite: true

    # A name that is not there fails the download, and a pattern does not.
    - name: Take the other run's samples
      if: inputs.comment-on-run != ''
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ steps.plan.outputs.artifact }}
        path: ${{ runner.temp }}/evidence-suite
        run-id: ${{ inputs.comment-on-run }}
        github-token: ${{ inputs.token }}
    - name: Comment on the other run
      if: inputs.comment-on-run != ''
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/evidence/step" comment-on-run'
