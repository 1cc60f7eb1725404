#!/usr/bin/env bash
# Includes point down only, and the front ends use nothing but the public headers.
set -euo pipefail
cd "$(dirname "$0")/.."

# For each folder, the folders of src/ that it may include from.
declare -A allowed=(
  [include]=""
  [src/base]="base"
  [src/ukernels]="base ukernels"
  [src/operators]="base ukernels operators"
  [src/subgraph]="base ukernels operators subgraph"
  [src/tflite]="tflite"
  [src/xnnpack]="xnnpack"
  [src/cli]="cli"
)

status=0
for folder in include src/*/; do
  folder=${folder%/}
  [[ -v allowed[$folder] ]] || { echo "$0 has no rule for $folder" && exit 1; }
  forbidden='\.\./'
  for layer in src/*/; do
    layer=$(basename "$layer")
    [[ " ${allowed[$folder]} " == *" $layer "* ]] || forbidden+="|$layer/"
  done
  [[ $folder =~ include|tflite|cli ]] || forbidden+='|weft_tflite\.h'
  if grep -rnE "^\s*#\s*include\s*[\"<]($forbidden)" "$folder"; then
    echo "$folder may include only from: include ${allowed[$folder]}"
    status=1
  fi
done
exit "$status"
