#!/usr/bin/env bash
# Installs the Python package in new environments outside the checkout, from a wheel and from Git, and runs a model.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root/test/fuzz/corpus/tflite/float.tflite" .
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1

# install_and_run ENVIRONMENT REQUIREMENT
install_and_run() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "$2"
  [[ $("$1/bin/pip" freeze | grep -vc '^weft') == 1 ]] || { echo "The package needs more than numpy." && return 1; }
  "$1/bin/weft" bench float.tflite --seconds 0
  "$1/bin/python" - <<'PYTHON'
import ctypes, numpy, weft_inference as weft

model = weft.Model("float.tflite")
assert model.run([numpy.ones(port.shape, port.dtype) for port in model.inputs])
assert ctypes.CDLL(weft.delegate_path()).tflite_plugin_create_delegate
assert ctypes.CDLL(weft.provider_path()).CreateEpFactories
PYTHON
}

echo "-- A wheel"
python3 -m venv builder
builder/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$root"
install_and_run from-wheel wheels/*.whl
package=$(echo from-wheel/lib/python*/site-packages/weft_inference)
[[ -f $package/py.typed && -f $package/_core.pyi ]]
if ldd "$package"/{weft,*.so} | grep '=>' | grep -vE 'weft_inference/libs/|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so'; then
  echo "The wheel takes the libraries above from the system."
  exit 1
fi

echo "-- pip install git+file://"
install_and_run from-git "git+file://$root"
