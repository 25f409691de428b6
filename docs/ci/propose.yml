name: Propose tests
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  # This job holds the model's key and runs its tests, so it cannot write to the repository.
  generate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/cargo-agent-tests@REF
        with:
          check: "false"
      - env:
          AGENT_TESTS_MODEL: ${{ vars.AGENT_TESTS_MODEL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Exit codes 1 and 4 mean that work is left, but the patch is good.
        run: |
          cargo agent-tests --workspace --shard "$SHARD/$SHARDS" --max-cost 2 --max-time 45m \
            --dry-run > "$RUNNER_TEMP/$SHARD.patch" || [[ $? == [14] ]]
      - uses: actions/upload-artifact@v4
        with:
          name: patch-${{ matrix.shard }}
          path: ${{ runner.temp }}/${{ matrix.shard }}.patch

  propose:
    needs: generate
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: ${{ runner.temp }}/patches
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git apply --index --allow-empty "$RUNNER_TEMP"/patches/*.patch
          if git diff --cached --quiet; then exit 0; fi
          git switch --create "agent-tests/$GITHUB_RUN_ID"
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Add generated tests'
          git push --set-upstream origin HEAD
          gh pr create --fill
