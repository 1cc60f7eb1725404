// Chooses among the four builds of the library, and starts one.

const HEADER = [0, 97, 115, 109, 1, 0, 0, 0];
const V128 = 0x7b;
const VECTOR_PREFIX = 0xfd;
const F32X4_ADD = [VECTOR_PREFIX, 0xe4, 0x01];
const RELAXED_SWIZZLE = [VECTOR_PREFIX, 0x80, 0x02];

// Whether the engine takes a module whose one function applies this instruction to its two vectors.
function knows(instruction) {
  const types = [1, 7, 1, 0x60, 2, V128, V128, 1, V128];
  const functions = [3, 2, 1, 0];
  const body = [0, 0x20, 0, 0x20, 1, ...instruction, 0x0b];
  const code = [10, body.length + 2, 1, body.length, ...body];
  return WebAssembly.validate(Uint8Array.from([...HEADER, ...types, ...functions, ...code]));
}

// Each path is spelt out, so that bundlers find it.
const ENGINES = {
  simd128: () => import("./engines/simd128.js"),
  relaxed: () => import("./engines/relaxed.js"),
  "simd128-threads": () => import("./engines/simd128-threads.js"),
  "relaxed-threads": () => import("./engines/relaxed-threads.js"),
};

// A page shares memory between threads only if it is isolated from other origins. Node has no such notion.
async function usableThreads() {
  if (typeof SharedArrayBuffer === "undefined" || globalThis.crossOriginIsolated === false) return 1;
  if (globalThis.navigator?.hardwareConcurrency) return navigator.hardwareConcurrency;
  if (!globalThis.process?.versions?.node) return 1;
  const os = await import(/* webpackIgnore: true */ /* @vite-ignore */ "node:os");
  return os.availableParallelism();
}

// Each model gets an instance of its own, since only dropping an instance gives its memory back.
export async function startEngine(mostThreads, allowsRelaxed) {
  if (!knows(F32X4_ADD)) throw new Error("Weft needs WebAssembly with SIMD, which this browser lacks");
  const isa = allowsRelaxed && knows(RELAXED_SWIZZLE) ? "relaxed" : "simd128";
  const threads = Math.min(mostThreads, await usableThreads());
  const { default: instantiate } = await ENGINES[threads > 1 ? `${isa}-threads` : isa]();
  return { isa, threads, instance: await instantiate({ workers: threads - 1 }) };
}
