name: cargo agent-tests
description: Fails unless tests run every selected Rust function and notice when it is broken
branding:
  icon: check-circle
  color: green

inputs:
  since:
    description: Judge only what changed since the merge base with this revision. Needs a full checkout.
    default: ""
  args:
    description: More flags for `cargo agent-tests check`, split at white space, with no quoting.
    default: ""
  working-directory:
    description: The folder of the crate or workspace.
    default: .
  check:
    description: Set it to false to only install the tool.
    default: "true"

runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        hash=$(find Cargo.toml Cargo.lock src -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/cargo-agent-tests/bin" >> "$GITHUB_PATH"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cargo-agent-tests
        key: cargo-agent-tests-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.hash }}

    # In the action's own folder, so that the project's rust-toolchain.toml does not apply.
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/cargo-agent-tests"

    # Saved now, because a job that fails the gate saves no cache at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cargo-agent-tests
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - if: inputs.check == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SINCE: ${{ inputs.since }}
        ARGS: ${{ inputs.args }}
      run: |
        read -r -d '' -a args <<< "$ARGS" || true
        cargo agent-tests check --github ${SINCE:+"--since=$SINCE"} "${args[@]}"
