#!/usr/bin/env bash
# Builds the examples of version 0.2 against an installed build/, and runs the commands that its docs show.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"

release=23a9934
shared=$root/../shared
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git -C "$root" archive "$release" examples test/fuzz/corpus/tflite/float.tflite | tar -x
cmake --install "$root/build" --prefix "$work/prefix" >/dev/null
PATH=$work/prefix/bin:$PATH

echo "-- The examples, with find_package"
cat >examples/CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.21)
project(examples C)
find_package(weft 0.2 REQUIRED)
find_package(OpenMP REQUIRED)
enable_testing()
file(GLOB sources *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -std=c99 -Wall -Wpedantic -Werror)
  target_link_libraries(${name} PRIVATE weft::xnnpack weft::tflite weft::weft OpenMP::OpenMP_C m)
  add_test(NAME ${name} COMMAND ${name} ${PROJECT_SOURCE_DIR}/../test/fuzz/corpus/tflite/float.tflite)
endforeach()
CMAKE
configure -S "$work/examples" -B "$work/built" -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build built >/dev/null
ctest --test-dir built --output-on-failure --no-tests=error

echo "-- The examples, with pkg-config"
for pair in weft:convolution weft-xnnpack:xnnpack_dense; do
  read -ra flags <<<"$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs "${pair%:*}")"
  cc "examples/${pair#*:}.c" "${flags[@]}" -o program
  ./program
done

echo "-- The program"
cp "$shared/models/quantized/mobilenet_v1_0.25_128_uint8.tflite" model.tflite
photo=$shared/images/grace_hopper.bmp
labels=$shared/labels/imagenet_1001.txt
weft run model.tflite --input "$photo" --labels "$labels" | grep "military uniform"
"$root/scripts/demo" model.tflite "$photo" "$labels" | grep "military uniform"
python -c "import numpy; numpy.save('x.npy', numpy.zeros((128, 128, 3), 'uint8'))"
weft run model.tflite --input x.npy --output-dir out --threads 2 --isa scalar --fp16 --no-rewrites --no-winograd --no-chains
[[ -s out/output_0.npy ]]
weft inspect model.tflite >/dev/null
weft demo --seconds 0.1 >/dev/null
weft bench model.tflite --threads 2 --profile --seconds 0.1 --json >report.json

echo "-- The keys of its report, and the delegate"
python - <<'PYTHON'
import json

from ai_edge_litert.interpreter import Interpreter, load_delegate

report = json.load(open("report.json"))
keys = "median_ms min_ms runs load_ms create_ms workspace_bytes weight_bytes model isa threads multiply_adds"
assert report.keys() >= set(keys.split())
assert report["operators"][0].keys() >= {"name", "kernel", "output_shape", "multiply_adds", "tiles", "median_ms"}

weft = load_delegate("prefix/lib/libweft_litert.so", {"num_threads": "2", "report": "true"})
interpreter = Interpreter("model.tflite", experimental_delegates=[weft])
interpreter.allocate_tensors()
interpreter.invoke()
PYTHON
