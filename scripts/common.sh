# shellcheck shell=bash
# What the scripts here and in .ci/ share.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export CCACHE_BASEDIR=$root # Lets clones in other folders share a cache.

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Weft needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2 && return 1; }
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source need not stop the others from serving.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what a build needs, then runs CMake with these arguments.
configure() {
  local packages
  mapfile -t packages <"$root/scripts/packages.txt"
  install_packages "${packages[@]}"
  # These two choose only for a new build folder.
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  (cd "$root" && cmake --log-level=WARNING "$@" >/dev/null)
}

# build FOLDER [TARGET...]
build() {
  cmake --build "$root/$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}

# run_tests FOLDER [CTEST OPTION...]. CTest counts programs, so the cases within them are added up here.
run_tests() {
  local status=0
  ctest --test-dir "$root/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}" || status=$?
  awk '/^[0-9]+\/[0-9]+ Test: / { cases = 0 }
       /^\[  PASSED  \] [0-9]+ test/ { passed += $4; cases = 1 }
       /^\[  SKIPPED \] [0-9]+ test/ { skipped += $4 }
       /^\[==========\] [0-9]+ tests? from .* ran/ { ran += $2 }
       /^Test Passed/ && !cases { ran++; passed++ }
       /^Test Failed/ && !cases { ran++ }
       END { printf "%d passed, %d failed, %d skipped\n", passed, ran - passed - skipped, skipped }' \
    "$root/$1/Testing/Temporary/LastTest.log" | tee -a "${WEFT_TEST_COUNTS:-/dev/null}"
  return "$status"
}
