# Runs tasks.txt on three machines, and judges the verified patches together.
# Save it under .github/workflows/, and commit dist/acuvo.mjs and collect.sh in tools/.
# Hosted Ubuntu runners lack bubblewrap, and AppArmor denies it user namespaces, so the sandbox is set up first.
name: tasks
on: workflow_dispatch
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Set up the sandbox
        run: |
          sudo apt-get update -q && sudo apt-get install -qy bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/results
          key: tasks-${{ github.run_id }}-${{ matrix.shard }}-${{ github.run_attempt }}
          restore-keys: tasks-${{ github.run_id }}-${{ matrix.shard }}-
      - run: node tools/acuvo.mjs --tasks tasks.txt --shard "$SHARD/3" --results "$RUNNER_TEMP/results" --sandbox on
        env:
          SHARD: ${{ matrix.shard }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
      - if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/results
          key: tasks-${{ github.run_id }}-${{ matrix.shard }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: results-${{ matrix.shard }}
          path: ${{ runner.temp }}/results
          overwrite: true
  collect:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Set up the sandbox
        run: |
          sudo apt-get update -q && sudo apt-get install -qy bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          merge-multiple: true
          path: ${{ runner.temp }}/results
      - run: sh tools/collect.sh "$RUNNER_TEMP/results" on
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: combined
          path: ${{ runner.temp }}/results/all.diff
          overwrite: true
