name: Moorings review
description: Show the team's memories about the code that a pull request touches, and fail if one needs a second look.
branding:
  icon: anchor
  color: blue

inputs:
  base:
    description: The branch of origin that the change is compared with.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  fail-on:
    description: "`high`: a change bears on a memory. `any`: a memory's code has changed or gone. Or `never`."
    default: high

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install Moorings
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/moorings"
        "$RUNNER_TEMP/moorings/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"
    - name: Fetch the base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"; fi
        git fetch --quiet --no-tags origin "+refs/heads/$BASE:refs/remotes/origin/$BASE"
    - name: Review
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        export PATH="$RUNNER_TEMP/moorings/bin:$PATH" MOORINGS_HOME="$RUNNER_TEMP/moorings-data" MOORINGS_HISTORY_COMMITS=0
        trap 'moorings stop >/dev/null' EXIT
        check=()
        if [ "$FAIL_ON" != never ]; then check=(--fail-on "$FAIL_ON"); fi
        moorings review --diff "origin/$BASE" --shared --format markdown >> "$GITHUB_STEP_SUMMARY"
        moorings review --diff "origin/$BASE" --format github "${check[@]}"
