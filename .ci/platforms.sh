# shellcheck shell=bash
# The stages for systems other than Linux, and for processors that need newer tools. .ci/stages.sh includes this.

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
