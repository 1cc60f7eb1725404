import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Model, WeftError } from "weft-inference";

const open = (name, options) => Model.open(readFileSync(name), { threads: 1, ...options });
const floats = (...values) => Float32Array.from(values);

test("each engine runs a model on inputs in every form", async () => {
  for (const options of [{}, { relaxed: false }, { threads: 2 }, { threads: 2, relaxed: false }]) {
    const model = await open("dense", options);
    assert.deepEqual(model.inputs, [{ name: "x", dtype: "float32", shape: [null, 3], scale: null, zeroPoint: null }]);
    const x = { data: floats(9, 1, 0, 0, 0, 0, 2).subarray(1), shape: [2, 3] };
    for (const inputs of [x, [x], { x }, new Map([["x", x]])]) {
      assert.deepEqual(model.run(inputs).y, { data: floats(0, 3, 6, 9, 4, 10, 16, 22), shape: [2, 4] });
    }
    if (options.relaxed === false) assert.equal(model.isa, "simd128");
  }
});

test("threads give the same bits, and results outlast later runs", async () => {
  const x = { data: new Float32Array(9000).map((_, i) => Math.sin(i)), shape: [3000, 3] };
  const [one, two] = [await open("large"), await open("large", { threads: 2 })];
  const wanted = one.run(x).y;
  one.run({ data: new Float32Array(30000), shape: [10000, 3] });
  assert.deepEqual(two.run(x).y, wanted);
  two.close();
  assert.throws(() => two.run(x), /closed/);
});

test("ONNX files open too, from a Blob", async () => {
  const model = await Model.open(new Blob([readFileSync("onnx")]), { threads: 1 });
  assert.deepEqual(model.inputs[0].shape, ["batch", 3]);
  assert.deepEqual(model.run({ data: BigInt64Array.of(1n, -2n, 3n), shape: [1, 3] }).y.data, BigInt64Array.of(-1n, 2n, -3n));
});

test("quantised ports hold codes", async () => {
  const model = await open("quantized");
  assert.deepEqual([model.inputs[0].scale, model.inputs[0].zeroPoint], [0.5, -3]);
  const codes = new Int8Array(6).fill(1);
  assert.deepEqual(model.run({ a: codes, b: codes }).total.data, new Int8Array(6).fill(5));
});

test("signatures, state and profiles", async () => {
  const model = await open("signatures");
  assert.deepEqual(Object.keys(model.signatures), ["negate", "magnitude"]);
  assert.deepEqual(model.run(floats(1, -2), { signature: "magnitude" }).result.data, floats(1, 2));
  assert.throws(() => model.run(floats(1, 2), { signature: "other" }), /it has 'negate', 'magnitude'/);

  const total = await open("total");
  total.run(floats(1, 2));
  assert.ok(total.profile().every((step) => step.kernel && step.milliseconds >= 0));
  assert.deepEqual(total.run(floats(1, 2)).y.data, floats(2, 4));
  total.reset();
  assert.deepEqual(total.run(floats(1, 2)).y.data, floats(1, 2));
});

test("names from a file stay names", async () => {
  const outputs = (await open("named")).run(floats(1, 2));
  assert.deepEqual(Object.keys(outputs), ["__proto__", "<b>"]);
  assert.equal(outputs.toString, undefined);
});

test("bad input gets a sentence, and the model goes on", async () => {
  await assert.rejects(Model.open(readFileSync("dense").subarray(0, 100)), { status: "invalid data" });
  await assert.rejects(Model.open("dense"), TypeError);
  await assert.rejects(open("dense", { threads: 0 }), RangeError);
  const unknown = await open("unknown");
  assert.equal(unknown.unsupported()[0][0], "Juggle");
  assert.throws(() => unknown.run(floats(1, 2)), (error) => error instanceof WeftError && /Juggle/.test(error.message));

  const frames = { data: new Float32Array(90), shape: [1, 90, 1, 1] };
  const pooled = await open("pooled");
  assert.throws(() => pooled.run(frames), /checkSizes/);
  (await open("pooled", { checkSizes: false })).run(frames);

  const model = await open("large");
  assert.throws(() => model.run({ data: new Int32Array(3), shape: [1, 3] }), /takes a Float32Array, but got Int32Array/);
  assert.throws(() => model.run({ data: floats(1, 2), shape: [1, 3] }), /2 elements/);
  assert.throws(() => model.run(floats(1, 2, 3)), /needs \{data, shape\}/);
  assert.throws(() => model.run({ z: floats(1) }), /no input 'z'/);
  assert.throws(() => model.run({}), /missing/);
  assert.throws(() => model.run({ data: new Float32Array(6e6), shape: [2e6, 3] }), WeftError); // The result is 5.6 GB.
  assert.deepEqual(model.run({ data: floats(1, 2, 3), shape: [1, 3] }).y.shape, [1, 700]);
});
