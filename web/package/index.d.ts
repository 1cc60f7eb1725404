/** A bool is a byte, and a 16-bit float is its bits. */
export type Data = Float32Array | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | BigInt64Array;

/** Dense and row-major. */
export interface Tensor {
  data: Data;
  shape: number[];
}

/** Data alone has the shape that the file declares. */
export type Input = Tensor | Data;

/** By name, or in the model's order, or the input of a model that has one. */
export type Inputs = Record<string, Input> | Map<string, Input> | Input[] | Input;

/** An input or an output, as the file declares it. */
export interface Port {
  readonly name: string;
  /** Null if Weft lacks the type. */
  readonly dtype: "bool" | "int8" | "uint8" | "int16" | "int32" | "int64" | "float16" | "bfloat16" | "float32" | null;
  /** An open size is its name, or null. The whole is null if the rank is open. */
  readonly shape: readonly (number | string | null)[] | null;
  /** For a quantised port, which holds codes: real value = scale * (code - zeroPoint). */
  readonly scale: number | null;
  readonly zeroPoint: number | null;
}

/** One way to call a model. All of them share its weights and its state. */
export interface Signature {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

/** One operator of a run, with all that was fused into it. */
export interface Step {
  name: string;
  kernel: string;
  outputShape: number[];
  multiplyAdds: number;
  milliseconds: number;
}

export interface Options {
  /** The most to compute on. By default one for each core, or 1 on a page that is not isolated from other origins. */
  threads?: number;
  /** Whether to refuse inputs of other sizes than the file was made for. It does by default. */
  checkSizes?: boolean;
  /** False leaves out relaxed SIMD, whose floats differ from one processor to another in their last bits. */
  relaxed?: boolean;
}

/** What the library refuses. A wrong argument that never reaches it is a TypeError or a RangeError. */
export class WeftError extends Error {
  /** Such as "invalid data" or "unsupported". */
  readonly status: string;
}

/** A TensorFlow Lite or ONNX model. */
export class Model {
  private constructor();

  /** Copies the file. Weights are packed by the first run. */
  static open(file: ArrayBuffer | ArrayBufferView | Blob | Response, options?: Options): Promise<Model>;

  /** By name. A file that names none has one, named "". */
  readonly signatures: Readonly<Record<string, Signature>>;
  /** Of the first signature. */
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** What else the file holds, such as a tokenizer or the exporter's notes. */
  readonly metadata: Record<string, Uint8Array>;
  /** What it computes with. */
  readonly isa: "simd128" | "relaxed";
  readonly threads: number;

  /** Returns new arrays, by name. It holds the calling thread until it is done. */
  run(inputs: Inputs, options?: { signature?: string }): Record<string, Tensor>;
  /** Puts variables and recurrent state back to what they were when the model was opened. */
  reset(): void;
  /** Times each step, as the median of some runs on a copy. Without inputs it makes some up, in the declared shapes. */
  profile(inputs?: Inputs, options?: { signature?: string; runs?: number }): Step[];
  /** The name of each operator that Weft cannot run, with the reason. */
  unsupported(): [name: string, reason: string][];
  /** Stops its threads and lets its memory go, without waiting for the garbage collector. */
  close(): void;
}
