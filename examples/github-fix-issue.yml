# Giving an issue the label `acuvo` starts a run, and a verified fix becomes a draft pull request.
# Save it under .github/workflows/, and commit dist/acuvo.mjs as .github/acuvo.mjs.
# Turn on "Allow GitHub Actions to create and approve pull requests" in the repository's settings. Your other workflows
# wait on such a pull request until someone with write access approves them.
# The job that runs the model can only read the repository; the one that can write runs none of its code.
# Hosted Ubuntu runners lack bubblewrap, and AppArmor denies it user namespaces, so the sandbox is set up first.
name: Acuvo fix
on:
  issues:
    types: [labeled]
permissions: {}
env:
  ISSUE: ${{ github.event.issue.number }}
jobs:
  fix:
    if: github.event.label.name == 'acuvo'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      issues: read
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
      - run: npm ci --ignore-scripts
      - name: Fix the issue
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          node .github/acuvo.mjs --issue "$ISSUE" --sandbox on --budget 0.50
          git bundle create "$RUNNER_TEMP/fix.bundle" "$GITHUB_SHA..HEAD"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
      - uses: actions/upload-artifact@v6
        with:
          name: fix
          path: ${{ runner.temp }}/fix.bundle
          retention-days: 1
  publish:
    needs: fix
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: fix
          path: ${{ runner.temp }}
      - name: Open a pull request
        run: |
          branch="fix/$ISSUE-$GITHUB_RUN_ID"
          git fetch "$RUNNER_TEMP/fix.bundle" HEAD
          git push origin "FETCH_HEAD:refs/heads/$branch"
          gh pr create --draft --head "$branch" --title "Fix #$ISSUE" --body "Fixes #$ISSUE"
        env:
          GH_TOKEN: ${{ github.token }}
