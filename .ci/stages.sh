# shellcheck shell=bash
# Each function stage_NAME installs and builds what it needs, so it can run alone: `.ci/run NAME`.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
cd "$root" || exit

export WEFT_REQUIRE_SHARED=1 ORT_DISABLE_TELEMETRY=1
# QEMU's default processor emulates pointer authentication, which is slow.
arm_cpu=neoverse-n1
sysroot_packages=(lib{pthreadpool,cpuinfo,stb,xxhash}{0,-dev} libexif{12,-dev} libminizip{1,-dev} libutf8proc{2,-dev} zlib1g
  libgtest-dev)
small_float_models=(mobilenet_v1_0.25_224_fp32 resnet8_cifar10_fp32 blazeface_short_range_fp16 face_landmark_fp16)
small_quantized_models=(mobilenet_v1_0.25_128_uint8 resnet8_cifar10_int8 ds_cnn_kws_dynamic_range)

# Runs every stage, even after one fails, and ends with their times and the count of tests.
run_stages() {
  local name start verdict status=0 summary=
  for name in "$@"; do
    declare -F "stage_$name" >/dev/null || { echo "There is no stage $name." >&2 && return 2; }
  done
  WEFT_TEST_COUNTS=$(mktemp)
  export WEFT_TEST_COUNTS
  for name in "$@"; do
    printf '\n==== %s\n' "$name"
    start=$SECONDS verdict=ok
    # As a job, since `set -e` has no effect within a command whose status is tested.
    "stage_$name" &
    wait $! || verdict=FAILED status=1
    summary+=$(printf '\n%-16s %-6s %4d s' "$name" "$verdict" $((SECONDS - start)))
  done
  printf '\n==== summary%s\n' "$summary"
  awk '{ passed += $1; failed += $3; skipped += $5 }
       END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$WEFT_TEST_COUNTS"
  rm "$WEFT_TEST_COUNTS"
  return "$status"
}

# ---- Tools -----------------------------------------------------------------------------------------------------------

# Programs from conda-forge put a Python of their own on the path, often too new for the pinned wheels.
host_path=$PATH

use_python() {
  install_packages python3-dev python3-venv
  if ! cmp -s .ci/requirements.txt build-venv/requirements.txt; then
    PATH=$host_path python3 -m venv --clear build-venv
    build-venv/bin/pip install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
    cp .ci/requirements.txt build-venv
  fi
  PATH=$root/build-venv/bin:$PATH
}

# unpack_sysroot ARCHITECTURE TRIPLE. Debian's libraries for it conflict with the amd64 ones, so they are not installed.
unpack_sysroot() {
  install_packages "g++-$2" qemu-user
  local listing=build-sysroot/$1.txt
  [[ ! -f $listing || $(<"$listing") != "${sysroot_packages[*]}" ]] || return 0
  local work package
  work=$(mktemp -d)
  mkdir -p "$work"/{lists,cache/archives}/partial
  local apt=(apt-get -qq -oAPT::Architecture="$1" -oAPT::Architectures="$1" -oAPT::Sandbox::User="$(id -un)"
    -oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache")
  "${apt[@]}" update || true
  (cd "$work" && "${apt[@]}" download "${sysroot_packages[@]}")
  for package in "$work"/*.deb; do dpkg -x "$package" build-sysroot; done
  # The linker and QEMU look for what a library needs in one folder, and zlib is packed in another.
  cp -a "build-sysroot/lib/$2"/libz.so.* "build-sysroot/usr/lib/$2"
  echo "${sysroot_packages[*]}" >"$listing"
  rm -r "$work"
}

stage_sysroot() { unpack_sysroot arm64 aarch64-linux-gnu; }

# build_preset NAME [TARGET...]
build_preset() {
  configure --preset "$1"
  build "build-$1" "${@:2}"
}

build_release() {
  configure --preset release -DWEFT_WERROR=ON
  build build "$@"
}

# The Python package, with the program and the plug-ins. It adds one module to the build that the tests use.
use_package() {
  use_python
  configure --preset release -DWEFT_WERROR=ON -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$root/build-venv/bin/python"
  build build weft_python weft_program weft_litert weft_ort
  export PYTHONPATH=$root/build/python WEFT_BUILD=$root/build
}

# run_pytest FOLDER [OPTION...]
run_pytest() {
  pytest --quiet --tb=short -p no:cacheprovider "$@" |
    awk '{ print; fflush(); last = $0 }
         function count(word) { return match(last, "[0-9]+ " word) ? substr(last, RSTART, RLENGTH) + 0 : 0 }
         END { printf "%d passed, %d failed, %d skipped\n", count("passed"), count("failed") + count("error"),
                      count("skipped") >>ENVIRON["WEFT_TEST_COUNTS"] }'
}

# Runs a GoogleTest program outside CTest, and counts its cases.
run_cases() {
  "$@" --gtest_brief=1 |
    awk '{ print } /^\[  PASSED  \]/ { passed = $4 } /^\[  SKIPPED \] [0-9]/ { skipped = $4 } / ran\. / { ran = $2 }
         END { printf "%d passed, %d failed, %d skipped\n", passed, ran - passed - skipped, skipped >>ENVIRON["WEFT_TEST_COUNTS"] }'
}

# run_checks SCRIPT ARGUMENT... Its last line counts its checks as tests.
run_checks() {
  use_python
  python "$@" | awk '{ print; fflush() } /^[0-9]+ passed/ { print >>ENVIRON["WEFT_TEST_COUNTS"] }'
}

check_models() { run_checks bench/check_models.py --models-dir ../shared/models "$@"; }

check_behaviour() { run_checks ../shared/tools/check_behaviour.py build "$@"; }

# check_models_on_aarch64 CPU ARGUMENT...
check_models_on_aarch64() {
  check_models --weft "qemu-aarch64 -cpu $1 -L /usr/aarch64-linux-gnu build-aarch64/weft" "${@:2}"
}

# ---- The stages of .ci/run -------------------------------------------------------------------------------------------

stage_tests() { scripts/test -DWEFT_WERROR=ON; }

stage_bindings() {
  use_package
  run_pytest test/python
}

stage_plugins() {
  use_package
  run_pytest test/delegate
  run_pytest test/provider
}

stage_models() {
  use_package
  # docs/testing.md explains the one limit that is raised.
  check_models --package --limit llama_int4 5e-2 float quantized partial published converted wrong refused
  check_models --weft build/weft float quantized partial published converted wrong refused
  check_models --delegate build/libweft_litert.so --limit llama_int4 5e-2 float quantized converted
  check_models --delegate build/libweft_litert.so --allow-parts partial wrong
}

stage_conformance() {
  use_package
  run_checks bench/check_onnx.py --package nodes
}

# Those checks that compare no times, which a busy machine would upset.
stage_behaviour() {
  use_package
  check_behaviour threads_that_cannot_start pixel_range_is_never_guessed ink_on_a_transparent_picture \
    exif_after_a_fill_byte labels_that_start_with_numbers input_is_not_partly_ignored delegate_parts_share_a_workspace \
    shared_filter_is_packed_once embedding_tables_stay_in_the_file transposes_cancel cache_never_serves_other_weights
}

# Code, constants and unwind tables, with every level.
stage_size() {
  build_release weft
  size --totals build/libweft.a | awk 'END { print $1, "bytes; the limit is 3000000"; exit !($1 < 3000000) }'
}

stage_format() {
  install_packages clang-format-14 shellcheck
  find bench examples include python src test web -regex '.*\.\(c\|cc\|h\)' -exec clang-format-14 --dry-run -Werror {} +
  shellcheck --external-sources scripts/{build-web,demo,test,*.sh} .ci/{run,full,levels,*.sh} cmake/zig-driver
}

stage_includes() {
  install_packages python3
  python3 .ci/check_includes.py
}

stage_docs() {
  install_packages python3
  python3 .ci/check_docs.py
}

stage_python() {
  use_python
  ruff format --check --quiet
  ruff check --quiet
  mypy
}

# Unoptimised, so that every inline function in use is emitted. One that is global or weak could replace its twin in
# code for another processor, and a dynamic initialiser would run on any.
stage_symbols() {
  stage_sysroot
  local options=(-DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O0 -DWEFT_BUILD_TFLITE=OFF -DWEFT_WERROR=ON) symbols
  configure -B build-symbols/native "${options[@]}"
  configure -B build-symbols/aarch64 "${options[@]}" --toolchain cmake/aarch64.cmake
  build build-symbols/native weft_kernels
  build build-symbols/aarch64 weft_kernels
  symbols=$(find build-symbols -path '*/weft_kernels_*' -name '*.o' -exec nm --print-file-name --demangle {} +)
  grep -q avx2_kernels <<<"$symbols"
  grep -q neondot_kernels <<<"$symbols"
  ! grep -E ' [TWi] |_GLOBAL__sub_I' <<<"$symbols"
}

stage_lint() {
  install_packages clang-tidy-14 libbenchmark-dev libomp-14-dev python3
  stage_sysroot
  use_python
  # One batch for each target: most of clang-tidy's time goes to the system headers that every file includes.
  configure --preset develop -B build-lint -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$root/build-venv/bin/python"
  build build-lint weft_tflite_schema weft_metadata_schema
  python3 .ci/lint.py build-lint
}

stage_sanitize() {
  build_preset sanitize
  WEFT_TEST_SCALE=0.1 run_tests build-sanitize
}

# The layers whose code differs between processors. whole_neon has the rest.
stage_neon() {
  stage_sysroot
  build_preset aarch64 weft_program weft_{base,ukernels,operators}_test
  QEMU_CPU=$arm_cpu WEFT_TEST_SCALE=0.1 run_tests build-aarch64 --tests-regex '^(base|ukernels|operators)$'
  check_models_on_aarch64 "$arm_cpu" "${small_float_models[@]}" deeplabv3_257_fp32 "${small_quantized_models[@]}"
}

# ---- The stages of .ci/full ------------------------------------------------------------------------------------------

stage_levels() {
  build_release weft_program
  check_models --weft build/weft --same-bits float quantized speed
  for level in avx512 avx2; do
    WEFT_ISA=$level check_models --weft build/weft --same-bits float quantized speed
  done
  # These levels have no fused multiply-add, and so differ from the recording in one near tie; see docs/testing.md.
  for level in avx sse41 sse2 scalar; do
    WEFT_ISA=$level check_models --weft build/weft --same-bits --limit hair_segmentation_fp32 5e-4 float quantized speed
  done
}

stage_whole_neon() {
  stage_sysroot
  build_preset aarch64
  QEMU_CPU=$arm_cpu WEFT_TEST_SCALE=0.1 run_tests build-aarch64
}

# It needs two idle cores.
stage_timing() {
  use_package
  check_behaviour no_spinning_between_frames more_threads_than_cores open_sizes_are_as_fast_as_fixed cached_start
}

stage_scaling() {
  install_packages time
  build_release weft_program
  run_checks bench/scaling.py --weft build/weft
}

# This stage and the next download models.
stage_onnx_models() {
  use_package
  # docs/testing.md gives the reason for each.
  local limits=(--limit magika 2e-3 --limit minilm_int8 0.2 --limit smollm2_q4 0.7)
  run_checks bench/check_onnx.py "${limits[@]}" --package models
  run_checks bench/check_onnx.py "${limits[@]}" --provider build/libweft_ort.so models
}

stage_chat() {
  use_package
  python examples/chat.py --tokens 20 "What is the capital of France?" | grep Paris
}

stage_package() {
  install_packages dpkg-dev file git pkg-config
  build_release weft_program weft_xnnpack weft_tflite weft_litert weft_ort
  .ci/check_package.sh
}

stage_wheel() {
  local packages
  mapfile -t packages <scripts/packages.txt
  install_packages "${packages[@]}" git python3-dev python3-venv
  .ci/check_wheel.sh
}

stage_released() {
  install_packages git pkg-config
  use_package
  build_release weft_xnnpack weft_tflite
  .ci/check_released.sh
}

stage_clang() {
  install_packages clang libbenchmark-dev libomp-dev
  build_preset clang
  run_tests build-clang
  build-clang/weft_benchmarks --benchmark_min_time=0 >/dev/null
}

stage_threads() {
  install_packages clang libclang-rt-dev
  build_preset thread weft_subgraph_test
  WEFT_TEST_SCALE=0.2 run_tests build-thread --tests-regex '^subgraph$'
}

# Each corpus for WEFT_FUZZ_SECONDS. A finding is left in build-fuzz/findings.
stage_fuzz() {
  install_packages clang libclang-rt-dev
  build_preset fuzz weft_{api,cache,metadata,model,npy,tflite}_fuzzer
  mkdir -p build-fuzz/findings
  local pair grown
  for pair in api:api cache:cache metadata:metadata model:onnx model:tflite model:container npy:npy tflite:tflite; do
    grown=build-fuzz/corpus/${pair#*:}
    mkdir -p "$grown"
    echo "-- The target ${pair%:*} on the corpus ${pair#*:}"
    # The entropic schedule spends most of a short run on its own sums.
    ASAN_OPTIONS=allocator_may_return_null=1 "build-fuzz/weft_${pair%:*}_fuzzer" -seed=1 -entropic=0 -verbosity=0 \
      -max_total_time="${WEFT_FUZZ_SECONDS:-10}" -timeout=60 -artifact_prefix=build-fuzz/findings/ \
      "$grown" "test/fuzz/corpus/${pair#*:}"
  done
}

# The readers' rules are tested from Python, against their formats' own engines.
stage_coverage() {
  use_python
  configure --preset coverage -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$root/build-venv/bin/python"
  build build-coverage
  find build-coverage -name '*.gcda' -delete
  export PYTHONPATH=$root/build-coverage/python WEFT_BUILD=$root/build-coverage WEFT_TEST_SCALE=0.3
  run_tests build-coverage
  run_pytest test/python --ignore test/python/test_limits.py # Its caps on time are for an optimised build.
  run_pytest test/delegate --ignore test/delegate/test_manual.py # It links without the counters' library.
  run_pytest test/provider
  run_checks bench/check_onnx.py --package nodes
  check_models --package wrong refused
  gcovr -j "$(nproc)" --filter src/ --merge-lines --merge-mode-functions=merge-use-line-min \
    --gcov-ignore-parse-errors=all --fail-under-line=93 --txt=build-coverage/report.txt --print-summary build-coverage
}

stage_long() {
  build_release weft_subgraph_test
  WEFT_TEST_SCALE=100 run_cases build/weft_subgraph_test --gtest_filter=Threads.NoWakeUpIsLost
  if (($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) < 12000000)); then
    echo "Skipped the tensors past 4 GiB: they need 12 GB of free memory."
    echo "0 passed, 0 failed, 2 skipped" >>"$WEFT_TEST_COUNTS"
    return
  fi
  run_cases build/weft_subgraph_test --gtest_also_run_disabled_tests --gtest_filter='*Huge*'
}

# shellcheck source=.ci/platforms.sh
source .ci/platforms.sh

# ---- The stages of .ci/levels ----------------------------------------------------------------------------------------

# shellcheck disable=SC2034 # .ci/levels and .ci/full read it.
level_stages=(old_x86 new_x86 arm64 arm32 build_modes old_compiler loops)

# test_kernels FOLDER LEVEL [LAUNCHER...] runs the kernel tests, on a processor whose best level must be LEVEL.
test_kernels() {
  echo "-- $2"
  WEFT_TEST_LEVEL=$2 run_cases "${@:3}" "$1/weft_ukernels_test"
}

stage_old_x86() {
  install_packages qemu-user
  build_release weft_program weft_ukernels_test
  local pair
  for pair in qemu64:sse2 Nehalem:sse41 SandyBridge,check=off:avx; do
    local emulator=(qemu-x86_64 -cpu "${pair%:*}")
    test_kernels build "${pair#*:}" "${emulator[@]}"
    check_models --weft "${emulator[*]} build/weft" "${small_float_models[@]}" "${small_quantized_models[@]}"
  done
}

# QEMU has neither AVX-512 nor VNNI, and Debian's SIMDe has too little of them.
stage_new_x86() {
  if ! command -v micromamba >/dev/null || ! grep -qw avx2 /proc/cpuinfo; then
    echo "Skipped the levels above avx2: emulating them needs micromamba, to fetch SIMDe, and AVX2."
    echo "0 passed, 0 failed, 3 skipped" >>"$WEFT_TEST_COUNTS"
    return
  fi
  install_packages clang libomp-dev
  [[ -d build-conda ]] || micromamba create --yes --quiet --prefix "$root/build-conda" --channel conda-forge simde=0.8.2
  configure --preset simde -DWEFT_SIMDE_INCLUDE_DIR="$root/build-conda/include"
  build build-simde weft_program weft_ukernels_test weft_operators_test
  WEFT_TEST_LEVEL=avx512vnni WEFT_TEST_SCALE=0.2 run_tests build-simde --tests-regex '^(ukernels|operators)$'
  check_models --weft build-simde/weft "${small_float_models[@]}" "${small_quantized_models[@]}"
  build_release weft_program
  WEFT_ISA=amx check_models --weft build-simde/weft --same-bits-as build/weft quantized converted
  check_models --weft build-simde/weft --precision bf16x3 --same-bits float
  check_models --weft build-simde/weft --precision bf16 --limit deeplabv3_257_fp32 1.5e-2 deeplabv3_257_fp32
}

stage_arm64() {
  stage_sysroot
  build_release weft_program
  build_preset aarch64 weft_program weft_ukernels_test
  local pair
  for pair in cortex-a53:neon a64fx:neonfp16 neoverse-n1:neondot max,pauth=off:i8mm; do
    test_kernels build-aarch64 "${pair#*:}" qemu-aarch64 -cpu "${pair%:*}" -L /usr/aarch64-linux-gnu
  done
  check_models_on_aarch64 max,pauth=off --same-bits-as build/weft quantized
  check_models_on_aarch64 cortex-a53 --same-bits "${small_float_models[@]}" "${small_quantized_models[@]}"
  check_models_on_aarch64 "$arm_cpu" --fp16 --limit blazeface_short_range_fp16 1.5e-2 --limit face_landmark_fp16 6e-3 \
    blazeface_short_range_fp16 face_landmark_fp16
}

stage_arm32() {
  unpack_sysroot armhf arm-linux-gnueabihf
  build_release weft_program
  build_preset armv7 weft_program weft_base_test weft_ukernels_test
  export QEMU_CPU=cortex-a9
  WEFT_TEST_LEVEL=neonv7 run_tests build-armv7 --tests-regex '^(base|ukernels)$'
  check_models --weft "qemu-arm -L /usr/arm-linux-gnueabihf build-armv7/weft" --same-bits-as build/weft \
    "${small_float_models[@]}" "${small_quantized_models[@]}"
}

# Without inlining, or with inlining across files, a newer level's instruction could reach code that any processor runs.
stage_build_modes() {
  stage_sysroot
  local mode options models=(resnet8_cifar10_fp32 resnet8_cifar10_int8 ds_cnn_kws_dynamic_range)
  for mode in debug lto; do
    options=(--preset release -DCMAKE_BUILD_TYPE=Debug)
    [[ $mode == debug ]] || options=(--preset release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON)
    configure "${options[@]}" -B "build-modes/$mode-x86"
    configure "${options[@]}" -B "build-modes/$mode-arm" --toolchain cmake/aarch64.cmake
    build "build-modes/$mode-x86" weft_program
    build "build-modes/$mode-arm" weft_program
    check_models --weft "qemu-x86_64 -cpu qemu64 build-modes/$mode-x86/weft" "${models[@]}"
    check_models --weft "qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu build-modes/$mode-arm/weft" "${models[@]}"
  done
}

# A compiler that knows no VNNI must give a library without those levels, and say so.
stage_old_compiler() {
  rm -rf build-old && mkdir build-old
  printf '#!/bin/sh\ncase "$*" in *" -mavx"*"vnni "*) exit 1 ;; esac\nexec c++ "$@"\n' >build-old/c++
  chmod +x build-old/c++
  CXX=$root/build-old/c++ configure --preset release -B build-old -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON 2>build-old/warnings
  grep "cannot build the avxvnni kernels" build-old/warnings
  grep "cannot build the avx512vnni kernels" build-old/warnings
  grep -q "WEFT_HAS_avx512 " build-old/compile_commands.json
  build build-old weft_program
  check_models --weft build-old/weft resnet8_cifar10_fp32 resnet8_cifar10_int8
  ! grep -E "(WEFT_HAS|weft_kernels)_avx(512)?vnni" build-old/compile_commands.json
}

stage_loops() {
  install_packages llvm-19 python3
  stage_sysroot
  build_release weft_kernels
  configure -B build-loops -DWEFT_BUILD_TFLITE=OFF --toolchain cmake/aarch64.cmake
  build build-loops weft_kernels_{neon,neonfp16,neondot,i8mm}
  bench/model_loops.py --check build build-loops
}
