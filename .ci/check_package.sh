#!/usr/bin/env bash
# Installs and packs build/, then runs a model through each way of getting Weft, outside the checkout.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir consumer
cp "$root"/test/package/* "$root"/examples/{convolution.c,model.c,example.h} consumer
cp "$root"/test/fuzz/corpus/tflite/float.tflite consumer

# run_consumer BUILD_FOLDER CMAKE_OPTION...
run_consumer() {
  configure -S "$work/consumer" -B "$work/$1" "${@:2}"
  cmake --build "$1" --parallel "$(nproc)" | tail -n 30
  ctest --test-dir "$1" --output-on-failure --no-tests=error
}

echo "-- The archive, unpacked elsewhere, with find_package"
cpack --config "$root/build/CPackConfig.cmake" -B packages
mkdir prefix
tar -xf packages/weft-*.tar.gz -C prefix --strip-components=1
prefix/bin/weft --version
[[ -f prefix/lib/libweft_litert.so && -f prefix/lib/libweft_ort.so && ! -e prefix/include/xnnpack.h ]]
[[ $(nm --defined-only --extern-only prefix/lib/libweft.a) != *" xnn_"* ]]
run_consumer installed -DCMAKE_PREFIX_PATH="$work/prefix"

echo "-- The Debian package, unpacked"
dpkg --extract packages/weft_*.deb debian
[[ -f debian/usr/include/weft.h ]]
debian/usr/bin/weft bench consumer/float.tflite --seconds 0

echo "-- cmake --install, with pkg-config and a C compiler"
cmake --install "$root/build" --prefix "$work/local" >/dev/null
for pair in weft:convolution weft-model:model weft-tflite:tflite weft-xnnpack:xnnpack; do
  read -ra flags <<<"$(PKG_CONFIG_PATH=$work/local/lib/pkgconfig pkg-config --cflags --libs "${pair%:*}")"
  cc -std=c99 -Wall -Wextra -Wpedantic -Werror "consumer/${pair#*:}.c" "${flags[@]}" -o program
  ./program consumer/float.tflite
done

echo "-- FetchContent, as shared libraries, file by file"
git clone --quiet --bare "$root" weft.git
run_consumer fetched -DWEFT_URL="file://$work/weft.git" -DWEFT_TAG="$(git -C weft.git rev-parse HEAD)" \
  -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=None -DWEFT_WERROR=ON
for pair in weft:weft_ weft_model:weft_ weft_tflite:weft_tflite_ weft_xnnpack:xnn_; do
  exported=$(nm --dynamic --defined-only --just-symbols "$(find fetched -name "lib${pair%:*}.so")")
  if grep -v "^${pair#*:}" <<<"$exported"; then
    echo "lib${pair%:*}.so exports the names above, which are not its C API"
    exit 1
  fi
done
