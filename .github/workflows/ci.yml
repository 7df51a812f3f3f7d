name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the namespace in which the agent clients run
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: rug-pull
        uses: ./.github/actions/verify
        continue-on-error: true
        with:
          directory: examples/rug-pull
          base: HEAD
          upload-sarif: false
      - name: The action fails on the example, and still writes SARIF
        env:
          EXIT_CODE: ${{ steps.rug-pull.outputs.exit-code }}
          SARIF: ${{ steps.rug-pull.outputs.sarif }}
        run: test "$EXIT_CODE" = 1 && grep -q INJ-004 "$SARIF"
