name: CI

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
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - run: PATH=$PATH:$HOME/.cache/moorings/test-tools/bin .venv/bin/pytest -q -n auto --dist loadfile -m slow

  clients:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - run: make .venv/.ready
      - run: .ci/check-clients

  qdrant-server:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    services:
      qdrant:
        image: qdrant/qdrant:v1.18.3
        ports: ["6333:6333"]
        env:
          QDRANT__SERVICE__API_KEY: a-key-for-tests
          QDRANT__TELEMETRY_DISABLED: "true"
    env:
      TEST_QDRANT_URL: http://127.0.0.1:6333
      TEST_QDRANT_API_KEY: a-key-for-tests
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: curl --fail --silent --show-error --retry 30 --retry-delay 1 --retry-all-errors "$TEST_QDRANT_URL/readyz"
      - run: make test-all

  stack:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - name: A memory outlives the containers and a rebuild of the index
        run: |
          moorings() { docker compose exec -T -e MOORINGS_URL=http://mcp:8000 mcp_indexer moorings "$@" --root /work; }
          make up
          moorings remember "The volume is where Qdrant writes"
          make down
          INDEX_MICRO_CHUNKS=true make reset-dev
          moorings recall "where does Qdrant write" | grep "The volume"
          moorings search "ServerStore" | grep store/server.py
          make backup
          grep "The volume" backups/*.json
      - if: failure()
        run: docker compose logs

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r requirements-dev.txt
      - run: python -m pip install --no-deps -e .
      - run: python -m pytest -q -n auto --maxprocesses 4 --dist loadfile
