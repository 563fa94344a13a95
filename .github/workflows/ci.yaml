name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Node ${{ matrix.node }}, Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest that kubesweep runs on.
          - {node: "20", kubernetes: "1.30"}
          # What is supported upstream.
          - {node: "22", kubernetes: "1.35"}
          - {node: "24", kubernetes: "1.36"}
          - {node: "24", kubernetes: "1.37"}
          - {node: "26", kubernetes: "1.38"}
    env:
      KUBERNETES_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: actions/cache@v6
        with:
          path: ~/.cache/kubesweep
          key: programs-${{ matrix.kubernetes }}-${{ hashFiles('test/support/catalog.ts') }}
      - run: make lint
      - run: make test-all

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --tag kubesweep .
      - name: Start it as the Deployment does
        run: docker run --rm --read-only --cap-drop ALL --network none kubesweep --version
