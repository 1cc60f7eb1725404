# Builds and tests on each system's own hardware, and makes wheels. docs/platforms.md says what has run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test -DWEFT_WERROR=ON

  # These two have none of the dependencies, so they fetch the pinned ones.
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: cmake --preset release -G Ninja
      - run: cmake --build build
      - run: ctest --test-dir build --output-on-failure

  windows:
    runs-on: windows-2022
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          install: git
          pacboy: gcc:p cmake:p ninja:p
      - run: cmake --preset release -G Ninja
      - run: cmake --build build
      - run: ctest --test-dir build --output-on-failure

  wheels:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx run cibuildwheel --output-dir wheels
        env:
          CIBW_BUILD: "*-manylinux_*"
          CIBW_SKIP: "*t-*"
          CIBW_TEST_COMMAND: weft demo --seconds 0
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheels/*.whl
