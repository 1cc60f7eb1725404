// The class `Model`, which mirrors the Python package's. index.d.ts describes it.
import { startEngine } from "./engines.js";
import { arrayTypeOf, byName, elementCount, packInputs } from "./tensors.js";

export class WeftError extends Error {
  constructor(message, status) {
    super(message);
    this.name = "WeftError";
    this.status = status;
  }
}

function valueOf(outcome) {
  if ("error" in outcome) throw new WeftError(outcome.error, outcome.status);
  return outcome.value;
}

async function bytesOf(file) {
  if (file instanceof Response && !file.ok) throw new Error(`cannot read ${file.url}: status ${file.status}`);
  const contents = file instanceof Blob || file instanceof Response ? await file.arrayBuffer() : file;
  if (ArrayBuffer.isView(contents)) return new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
  if (contents instanceof ArrayBuffer) return new Uint8Array(contents);
  throw new TypeError("a model is opened from its bytes, a Blob or a Response");
}

// Integers are all 1, since they may be indices.
function sampleOf(port) {
  if (port.shape === null) throw new RangeError(`the input '${port.name}' has no declared shape, so the profile needs inputs`);
  const shape = port.shape.map((size) => (typeof size === "number" ? size : 1));
  const data = new (arrayTypeOf(port))(elementCount(shape));
  if (port.dtype === "float32") return { data: data.map((_, i) => Math.sin(i)), shape };
  return { data: data.fill(port.dtype === "int64" ? 1n : 1), shape };
}

function requireCount(name, value) {
  if (!Number.isInteger(value) || value < 1) throw new RangeError(`${name} must be a whole number from 1, not ${value}`);
}

// Workers would otherwise keep a forgotten model alive.
const stopWorkers = (instance) => instance.PThread?.terminateAllThreads();
const forgotten = new FinalizationRegistry(stopWorkers);

export class Model {
  #instance;
  #engine;
  #signatures;

  static async open(file, { threads, checkSizes = true, relaxed = true } = {}) {
    if (threads !== undefined) requireCount("threads", threads);
    const bytes = await bytesOf(file);
    const started = await startEngine(threads ?? Infinity, relaxed);
    const model = new Model();
    model.#instance = started.instance;
    model.#engine = new started.instance.Engine();
    forgotten.register(model, started.instance, model);
    try {
      model.#signatures = valueOf(model.#engine.open(bytes, started.threads, Boolean(checkSizes)));
    } catch (error) {
      model.close();
      throw error;
    }
    model.signatures = byName(model.#signatures.map(({ name, inputs, outputs }) => [name, { inputs, outputs }]));
    model.inputs = model.#signatures[0].inputs;
    model.outputs = model.#signatures[0].outputs;
    model.isa = started.isa;
    model.threads = model.#engine.threadCount();
    return model;
  }

  run(inputs, { signature } = {}) {
    const index = this.#indexOf(signature);
    const ports = this.#signatures[index];
    const types = ports.outputs.map(arrayTypeOf);
    const results = valueOf(this.#open().run(index, packInputs(inputs, ports.inputs)));
    return byName(results.map(({ bytes, shape }, i) => [ports.outputs[i].name, { data: new types[i](bytes.buffer), shape }]));
  }

  reset() {
    valueOf(this.#open().reset());
  }

  profile(inputs, { signature, runs = 5 } = {}) {
    requireCount("runs", runs);
    const index = this.#indexOf(signature);
    const ports = this.#signatures[index].inputs;
    const profiles = valueOf(this.#open().profile(index, packInputs(inputs ?? ports.map(sampleOf), ports), runs));
    return profiles[0].map((step, i) => {
      const times = profiles.map((steps) => steps[i]?.milliseconds ?? 0).sort((a, b) => a - b);
      return { ...step, milliseconds: times[times.length >> 1] };
    });
  }

  unsupported() {
    return valueOf(this.#open().unsupported());
  }

  get metadata() {
    return byName(valueOf(this.#open().metadata()));
  }

  close() {
    if (!this.#instance) return;
    forgotten.unregister(this);
    stopWorkers(this.#instance);
    this.#instance = this.#engine = undefined;
  }

  #open() {
    if (!this.#engine) throw new Error("the model is closed");
    return this.#engine;
  }

  #indexOf(signature) {
    const index = signature === undefined ? 0 : this.#signatures.findIndex(({ name }) => name === signature);
    if (index >= 0) return index;
    const names = this.#signatures.filter(({ name }) => name).map(({ name }) => `'${name}'`);
    throw new RangeError(`the model has no signature '${signature}'; it has ${names.join(", ") || "none"}`);
  }
}
