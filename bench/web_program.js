// The commands `run` and `bench` of the weft program over the npm package, as far as check_models.py and race.py use them.
//
//   node bench/web_program.js PACKAGE run MODEL --input [NAME=]FILE.npy... --output-dir FOLDER [--signature NAME]
//   node bench/web_program.js PACKAGE bench MODEL [--seconds 1]
//
// Both take --threads. With the variable WEFT_ISA=simd128, relaxed SIMD is left out.
const { readFileSync, writeFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { parseArgs } = require("node:util");

const ARRAYS = {
  "|b1": Uint8Array,
  "|i1": Int8Array,
  "|u1": Uint8Array,
  "<i2": Int16Array,
  "<i4": Int32Array,
  "<i8": BigInt64Array,
  "<f2": Uint16Array,
  "<f4": Float32Array,
};
const CODES = { bool: "|b1", int8: "|i1", uint8: "|u1", int16: "<i2", int32: "<i4", int64: "<i8", float16: "<f2", float32: "<f4" };
const MAGIC = Buffer.from("\x93NUMPY\x01\x00", "latin1");
const HEADER_START = MAGIC.length + 2;

function readArray(path) {
  const file = readFileSync(path);
  const start = HEADER_START + file.readUInt16LE(MAGIC.length);
  const [, code, sizes] = file.toString("latin1", HEADER_START, start).match(/'descr': '(.*?)'.*False.*\((.*)\)/);
  return { data: new ARRAYS[code](Uint8Array.from(file.subarray(start)).buffer), shape: (sizes.match(/\d+/g) ?? []).map(Number) };
}

function writeArray(path, { data, shape }, dtype) {
  const header = Buffer.from(`{'descr': '${CODES[dtype]}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join("")})}\n`);
  const length = Buffer.from(Uint16Array.of(header.length).buffer);
  writeFileSync(path, Buffer.concat([MAGIC, length, header, Buffer.from(data.buffer)]));
}

function run(model, { input, signature, "output-dir": folder }) {
  const named = (word) => [word.split("=")[0], readArray(word.split("=")[1])];
  const outputs = model.run(signature ? new Map(input.map(named)) : input.map(readArray), { signature });
  const ports = signature ? model.signatures[signature].outputs : model.outputs;
  ports.forEach((port, i) => writeArray(`${folder}/output_${i}.npy`, outputs[port.name], port.dtype));
}

function bench(model, seconds) {
  const inputs = model.inputs.map(({ dtype, shape: declared }) => {
    const shape = declared.map((size) => (typeof size === "number" ? size : 1));
    const data = new ARRAYS[CODES[dtype]](shape.reduce((count, size) => count * size, 1));
    return { data: dtype === "float32" ? data.map((_, i) => Math.sin(i)) : data, shape };
  });
  const timeRuns = () => {
    const times = [];
    for (const end = performance.now() + 1000 * seconds; times.length < 3 || performance.now() < end; ) {
      const start = performance.now();
      model.run(inputs);
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b);
  };
  timeRuns(); // The engine optimises a function only once it has run for a while.
  const times = timeRuns();
  console.log(JSON.stringify({ isa: model.isa, median_ms: times[times.length >> 1], min_ms: times[0] }));
}

async function main() {
  const text = { type: "string" };
  const options = { threads: text, seconds: text, signature: text, "output-dir": text, input: { ...text, multiple: true }, json: { type: "boolean" } };
  const { values, positionals: [folder, command, path] } = parseArgs({ options, allowPositionals: true });
  const { Model } = await import(pathToFileURL(`${folder}/index.js`));
  const model = await Model.open(readFileSync(path), { threads: Number(values.threads ?? 1), relaxed: process.env.WEFT_ISA !== "simd128" });
  if (command === "run") run(model, values);
  else bench(model, Number(values.seconds ?? 1));
  model.close();
}

main().catch((error) => {
  console.error(`weft: ${error.message}`);
  process.exit(1);
});
