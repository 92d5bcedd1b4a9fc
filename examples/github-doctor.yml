# Fails if the key, the model or the sandbox is broken, and spends nothing. A key that is not set is only reported.
# Save it under .github/workflows/, and commit dist/acuvo.mjs as .github/acuvo.mjs.
# Hosted Ubuntu runners lack bubblewrap, and AppArmor denies it user namespaces, so the sandbox is set up first.
name: Acuvo doctor
on: workflow_dispatch
permissions:
  contents: read
jobs:
  doctor:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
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
      - run: node .github/acuvo.mjs --doctor --sandbox on
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
