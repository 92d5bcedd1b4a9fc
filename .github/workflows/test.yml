# Most tests drive Linux's programs, so macOS and Windows run only those in test/portable.txt, and the self-test.
name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
        node: ["20.12", "22", "24"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
      - name: Allow the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Self-test
        run: node dist/acuvo.mjs --doctor --self-test --sandbox ${{ runner.os == 'Windows' && 'auto' || 'on' }}
      - run: npm ci
        if: ${{ !cancelled() }}
      - name: Portable tests
        if: ${{ !cancelled() && runner.os != 'Linux' }}
        run: node scripts/test.js --portable
      # A test whose program is not on the runner skips, and says so. .ci/run allows no skip.
      - name: All tests
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: npm test
      - name: Lint, types and the shipped file
        if: runner.os == 'Linux' && matrix.node == '24'
        run: |
          npm run lint
          npm run typecheck
          npm run bundle -- --check
