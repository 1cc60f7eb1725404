// Checks what callers give against a model's ports, and gives results their types.

// The 16-bit floats go as their bits.
const ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
};
const MOST_SIZE = 2 ** 32 - 1;

export function arrayTypeOf(port) {
  if (port.dtype === null) throw new TypeError(`'${port.name}' has a type that Weft lacks`);
  return ARRAYS[port.dtype];
}

export function elementCount(shape) {
  return shape.reduce((count, size) => count * size, 1);
}

function shapeText(shape) {
  return shape ? `[${shape.map((size) => size ?? "?").join(", ")}]` : "[...]";
}

function describe(port) {
  return `'${port.name}' ${port.dtype} ${shapeText(port.shape)}`;
}

// A cast would hide a forgotten scale or quantisation, so the type must be the port's.
function packInput(value, port) {
  const { data, shape } = ArrayBuffer.isView(value) ? { data: value, shape: port.shape } : (value ?? {});
  const wanted = arrayTypeOf(port).name;
  const found = data?.[Symbol.toStringTag] ?? data?.constructor?.name ?? "no data";
  if (found.replace("Clamped", "") !== wanted) {
    throw new TypeError(`the input ${describe(port)} takes a ${wanted}, but got ${found}`);
  }
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0 && size <= MOST_SIZE)) {
    throw new TypeError(`the input ${describe(port)} needs {data, shape}, with whole numbers in the shape`);
  }
  if (elementCount(shape) !== data.length) {
    throw new RangeError(`the input '${port.name}' has ${data.length} elements, which is not ${shapeText(shape)}`);
  }
  return { bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength), shape };
}

// Inputs by name, or in the model's order, or the one input alone.
export function packInputs(inputs, ports) {
  const listed = ports.map(describe).join(", ");
  const isOneTensor = ArrayBuffer.isView(inputs) || (ArrayBuffer.isView(inputs?.data) && Array.isArray(inputs.shape));
  if (isOneTensor || Array.isArray(inputs)) {
    const values = isOneTensor ? [inputs] : inputs;
    if (values.length !== ports.length) {
      throw new RangeError(`got ${values.length} inputs, but the model takes ${ports.length}: ${listed}`);
    }
    return ports.map((port, i) => packInput(values[i], port));
  }
  const byName = inputs instanceof Map ? inputs : new Map(Object.entries(inputs ?? {}));
  for (const name of byName.keys()) {
    if (!ports.some((port) => port.name === name)) throw new RangeError(`the model has no input '${name}'; it has ${listed}`);
  }
  return ports.map((port) => {
    if (!byName.has(port.name)) throw new RangeError(`the input ${describe(port)} is missing`);
    return packInput(byName.get(port.name), port);
  });
}

// Names come from the file, so the object inherits none.
export function byName(entries) {
  return Object.setPrototypeOf(Object.fromEntries(entries), null);
}
