name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - run: npm run lint
      - if: runner.os == 'Linux'
        run: xvfb-run --auto-servernum --server-args='-screen 0 1600x1000x24' npm test
      - if: runner.os == 'macOS'
        run: npm test -- test/core test/cli test/docs test/syntaxes
      # Most tests use sh for their fake agents, so Windows runs those that need none.
      - if: runner.os == 'Windows'
        run: npm test -- test/core/workflow test/core/language test/docs test/cli/first-run.test.ts
