# Adds wheels with machine code to a release, once it is published.
name: Release wheels

on:
  release:
    types: [published]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
        python: ["3.11", "3.12", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e . build && python release_wheel.py
      - run: .ci/check-wheel dist/*.whl
      - run: gh release upload "$GITHUB_REF_NAME" dist/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
