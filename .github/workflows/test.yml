name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      NO_COLOR: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm

      - name: Install the tests' programs on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap socat tmux zsh fish postgresql python3-venv
          # Ubuntu otherwise keeps user namespaces from bubblewrap.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the tests' programs on macOS
        if: runner.os == 'macOS'
        run: |
          brew install tmux fish postgresql@15
          echo "$(brew --prefix postgresql@15)/bin" >> "$GITHUB_PATH"
      - name: Install the tests' Python packages
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install -q ipykernel==7.4.0 nbformat==5.11.1
          echo "OUTLAST_TEST_PYTHON=$RUNNER_TEMP/python/bin/python" >> "$GITHUB_ENV"

      - run: npm ci --ignore-scripts
      - run: scripts/fetch-specifications.sh
      - run: npm run lint
      - run: npm test
        env:
          # The default of macOS is too long for the paths of the tests' Unix sockets.
          TMPDIR: /tmp
