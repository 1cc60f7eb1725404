# shellcheck shell=bash disable=SC2154
# The stages for systems other than Linux, and for processors that need newer tools. .ci/stages.sh includes this, and sets $root.

# shellcheck disable=SC2034 # .ci/full reads it.
platform_stages=(web windows macos sme2 riscv workflow)

# from_next_debian ARGUMENT... runs apt-get on the lists of Debian 13, from this machine's own mirror. Nothing is installed.
from_next_debian() {
  local state=$root/build-sources/apt
  local apt=(apt-get -qq -oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=-
    -oDir::State::Lists="$state/lists" -oDir::Cache="$state/cache" -oAPT::Sandbox::User="$(id -un)")
  if [[ ! -f $state/updated ]]; then
    mkdir -p "$state"/{lists,cache/archives}/partial
    local mirror
    # shellcheck disable=SC2016 # These are apt's own fields.
    mirror=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' | awk '$2 == "bookworm" { found = $1 } END { print found }')
    printf '%s trixie main\n' "deb $mirror" "deb-src $mirror" >"$state/sources.list"
    "${apt[@]}" update
    touch "$state/updated"
  fi
  "${apt[@]}" "$@"
}

# Sets `source_options`, with which a cross build downloads nothing. Libraries that are only headers are this machine's,
# and the others are Debian's sources of the versions that cmake/sources.cmake pins.
use_debian_sources() {
  local pair name header
  source_options=()
  for pair in FXDIV:fxdiv PTHREADPOOL:pthreadpool CPUINFO:cpuinfo STB:libstb UTF8PROC:utf8proc ZLIB:zlib EXIF:libexif \
    GOOGLETEST:googletest; do
    name=${pair#*:}
    source_options+=("-DFETCHCONTENT_SOURCE_DIR_${pair%:*}=$root/build-sources/$name")
    [[ ! -d build-sources/$name ]] || continue
    mkdir -p "build-sources/$name.partial"
    (cd build-sources && from_next_debian source --download-only "$name" &&
      tar xf "$name"_*.orig.tar.?z -C "$name.partial" --strip-components=1 && mv "$name.partial" "$name")
  done
  mkdir -p build-sources/root/include
  for header in fp16 fp16.h xxhash.h flatbuffers protozero CLI nlohmann; do
    ln -sfn "/usr/include/$header" "build-sources/root/include/$header"
  done
  source_options+=(-DCMAKE_INCLUDE_PATH=/include)
}

# use_conda PACKAGE=VERSION puts the programs of a package from conda-forge on the path.
use_conda() {
  local prefix=$root/build-tools/${1%=*}
  [[ -d $prefix ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1"
  PATH=$prefix/bin:$PATH
}

# configure_foreign ARGUMENT...
configure_foreign() {
  use_debian_sources
  configure "${source_options[@]}" "$@"
}

stage_windows() {
  install_packages g++-mingw-w64-x86-64-posix wine wine64
  build_release weft_program
  configure_foreign --preset windows
  build build-windows
  export WINEPREFIX=$root/build-windows/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  wineboot --init 2>/dev/null
  WEFT_TEST_SCALE=0.3 run_tests build-windows
  # The scripts' inputs and outputs then lie under a name that no one code page holds.
  mkdir -p build-windows/é-ж-织
  TMPDIR=$root/build-windows/é-ж-织 check_models --weft "wine build-windows/weft.exe" --same-bits-as build/weft float quantized
}

build_web() {
  use_conda emscripten=4.0.9
  # The optimiser that comes with that package is too old for it.
  use_conda binaryen=121
  export EM_BINARYEN_ROOT=$root/build-tools/binaryen
  use_debian_sources
  scripts/build-web "${source_options[@]}"
}

stage_web() {
  install_packages chromium node-typescript
  build_release weft_program
  build_web
  use_python
  local engine
  for engine in build-web/package/engines/*.wasm; do
    gzip --stdout "$engine" | wc --bytes | awk '{ print $1, "bytes compressed; the limit is 1000000"; exit !($1 < 1000000) }'
  done
  pip install --quiet --disable-pip-version-check playwright==1.66.1
  run_pytest test/web
  tsc --noEmit --strict --target es2022 --moduleResolution node test/web/typed_use.ts
  local in_node="node bench/web_program.js build-web/package"
  check_models --weft "$in_node" --same-bits-as build/weft float quantized
  # Without fused multiply-adds, as in stage_levels.
  WEFT_ISA=simd128 check_models --weft "$in_node" --threads 1 --limit hair_segmentation_fp32 5e-4 float quantized
}

# Nothing here can run the result, so it is only compiled and linked.
stage_macos() {
  install_packages llvm-19 file
  use_conda zig=0.15.2
  local architecture
  for architecture in arm64 x86_64; do
    configure_foreign --preset release -B "build-macos/$architecture" --toolchain cmake/macos.cmake -DWEFT_WERROR=ON \
      -DCMAKE_OSX_ARCHITECTURES=$architecture -DWEFT_BUILD_TESTS=OFF
    awk '/^WEFT_BUILDS_.*=FALSE/ { print "A level is left out:", $0; exit 1 }' "build-macos/$architecture/CMakeCache.txt"
    build "build-macos/$architecture" weft_program
    file "build-macos/$architecture/weft" | grep "Mach-O 64-bit $architecture"
  done
}

# Debian 12's QEMU has no SME2.
stage_sme2() {
  stage_sysroot
  use_conda qemu-execve-aarch64=10.2.2
  build_release weft_program
  build_preset aarch64 weft_program weft_{ukernels,operators}_test
  local bytes emulator
  for bytes in 16 32 64 256; do
    emulator=(qemu-execve-aarch64 -cpu "max,pauth=off,sme-default-vector-length=$bytes" -L /usr/aarch64-linux-gnu)
    WEFT_ISA=sme2 WEFT_TEST_LEVEL=sme2 run_cases "${emulator[@]}" build-aarch64/weft_ukernels_test --gtest_filter='*sme2:Levels.*'
    WEFT_TEST_SCALE=0.3 run_cases "${emulator[@]}" build-aarch64/weft_operators_test --gtest_filter='MatrixUnit.*'
    WEFT_ISA=sme2 check_models --weft "${emulator[*]} build-aarch64/weft" resnet8_cifar10_{fp32,int8}
  done
  emulator=(qemu-execve-aarch64 -cpu "max,pauth=off,sme-default-vector-length=64" -L /usr/aarch64-linux-gnu)
  check_models --weft "env WEFT_ISA=sme2 ${emulator[*]} build-aarch64/weft" --same-bits-as build/weft float quantized
}

# Debian 12's QEMU does not tell programs of the vector extension. That of Debian 13 needs no library.
stage_riscv() {
  install_packages clang-19 lld-19 g++-riscv64-linux-gnu
  local tools=$root/build-tools/qemu-user
  if [[ ! -d $tools ]]; then
    mkdir -p build-tools
    (cd build-tools && from_next_debian download qemu-user && dpkg -x qemu-user_*.deb "$tools" && rm qemu-user_*.deb)
  fi
  build_release weft_program
  configure_foreign --preset riscv64
  build build-riscv64 weft_program weft_{ukernels,operators}_test
  local bits emulator=("$tools/usr/bin/qemu-riscv64" -L /usr/riscv64-linux-gnu -cpu)
  check_models --weft "${emulator[*]} rv64 build-riscv64/weft" resnet8_cifar10_{fp32,int8}
  for bits in 128 256 1024; do
    test_kernels build-riscv64 rvv "${emulator[@]}" "rv64,v=true,vlen=$bits"
    check_models --weft "${emulator[*]} rv64,v=true,vlen=$bits build-riscv64/weft" resnet8_cifar10_{fp32,int8}
  done
  WEFT_TEST_SCALE=0.05 run_cases "${emulator[@]}" rv64,v=true,vlen=256 build-riscv64/weft_operators_test
  check_models --weft "${emulator[*]} rv64,v=true,vlen=256 build-riscv64/weft" --same-bits-as build/weft float quantized
}

stage_workflow() {
  use_conda actionlint=1.7.12
  actionlint .github/workflows/*.yml
  echo "The workflow is sound."
}
