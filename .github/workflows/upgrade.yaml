name: Upgrade

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  upgrade:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # A node needs Debian 12, root and user namespaces.
    container:
      image: node:24-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v7
        with:
          # The previous release is built from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Let root read the history, and other ids make user namespaces
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: make test-upgrade
