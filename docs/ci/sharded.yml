name: All function tests
on:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/cargo-agent-tests@REF
        with:
          args: --workspace --shard ${{ matrix.shard }}/${{ strategy.job-total }}
