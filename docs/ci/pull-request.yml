name: Function tests
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/cargo-agent-tests@REF
        with:
          since: origin/${{ github.base_ref }}
          args: --workspace --html target/agent-tests.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: agent-tests
          path: target/agent-tests.html
