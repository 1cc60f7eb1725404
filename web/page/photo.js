// Turns a photo into a model's input. The browser decodes it, turns it upright and resizes it.

const OPEN_SIDE = 224; // For a model that leaves its height or width open.

// A pixel from 0 to 1 becomes (pixel - mean) / deviation, by channel.
const SCALINGS = {
  signed: { mean: [0.5, 0.5, 0.5], deviation: [0.5, 0.5, 0.5] },
  unit: { mean: [0, 0, 0], deviation: [1, 1, 1] },
  bytes: { mean: [0, 0, 0], deviation: [1 / 255, 1 / 255, 1 / 255] },
  imagenet: { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] },
};
const ARRAYS = { float32: Float32Array, uint8: Uint8Array, int8: Int8Array };
const LUMA = [0.299, 0.587, 0.114];

// Throws unless the model takes one image.
export function layoutOf(inputs) {
  const [port] = inputs;
  const isChannels = (size) => size === 1 || size === 3;
  const isImage = inputs.length === 1 && port.shape?.length === 4 && Object.hasOwn(ARRAYS, port.dtype);
  if (!isImage || !(isChannels(port.shape[3]) || isChannels(port.shape[1]))) {
    const listed = inputs.map(({ name, dtype, shape }) => `'${name}' ${dtype} [${shape ?? "..."}]`);
    throw new Error(`The model does not take one image, but ${listed.join(", ") || "nothing"}.`);
  }
  const shape = port.shape.map((size, axis) => (typeof size === "number" ? size : axis === 0 ? 1 : OPEN_SIDE));
  const isPlanar = !isChannels(shape[3]);
  const [height, width, channels] = isPlanar ? [shape[2], shape[3], shape[1]] : shape.slice(1);
  return { dtype: port.dtype, shape: [1, ...shape.slice(1)], isPlanar, height, width, channels };
}

// Draws on `canvas` what the model will see. A quantised input gets the pixels as its codes.
export async function tensorOf(file, layout, scaling, canvas) {
  const { dtype, shape, isPlanar, height, width, channels } = layout;
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = "white"; // Under a transparent picture.
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();

  const rgba = context.getImageData(0, 0, width, height).data;
  const pixels = width * height;
  const data = new ARRAYS[dtype](pixels * channels);
  const encode = (byte, channel) => {
    if (dtype !== "float32") return Math.round(byte) - (dtype === "int8" ? 128 : 0);
    return (byte / 255 - SCALINGS[scaling].mean[channel]) / SCALINGS[scaling].deviation[channel];
  };
  for (let pixel = 0; pixel < pixels; ++pixel) {
    for (let channel = 0; channel < channels; ++channel) {
      const byte = channels === 3 ? rgba[4 * pixel + channel] : LUMA.reduce((sum, part, i) => sum + part * rgba[4 * pixel + i], 0);
      data[isPlanar ? channel * pixels + pixel : pixel * channels + channel] = encode(byte, channel);
    }
  }
  return { data, shape };
}
