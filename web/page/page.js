// Whatever comes from a file goes on the page through `textContent` alone.
import { Model } from "../index.js";
import { layoutOf, tensorOf } from "./photo.js";

const TOP_CLASSES = 5;
const [modelField, photoField, labelsField, scaling, scalingRow, status, seen, results] = [
  "model", "photo", "labels", "scaling", "scaling-row", "status", "seen", "results",
].map((id) => document.getElementById(id));

let opened = { file: undefined, model: undefined };

async function modelOf(file) {
  if (opened.file === file) return opened.model;
  opened.model?.close();
  opened = {};
  opened = { file, model: await Model.open(file) };
  return opened.model;
}

async function labelsOf(file) {
  if (!file) return [];
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).trimEnd().split(/\r\n|\r|\n/);
  } catch {
    throw new Error(`${file.name} is neither UTF-8 nor UTF-16.`);
  }
}

function addRow(...cells) {
  const row = results.insertRow();
  for (const text of cells) row.insertCell().textContent = text;
}

// One row of scores gives its best classes. Any other output gives its range.
function show(port, { data, shape }, labels) {
  const real = (stored) => (Number(stored) - (port.zeroPoint ?? 0)) * (port.scale ?? 1);
  const heading = `${port.name} [${shape.join(", ")}]`;
  if (data.length === 0 || port.dtype.endsWith("float16")) return addRow(heading);
  if (shape.at(-1) !== data.length || data.length === 1) {
    const least = data.reduce((a, b) => (b < a ? b : a));
    const most = data.reduce((a, b) => (b > a ? b : a));
    return addRow(heading, `from ${real(least).toPrecision(4)} to ${real(most).toPrecision(4)}`);
  }
  const hasLabels = labels.length === data.length;
  addRow(heading, labels.length === 0 || hasLabels ? "" : `${labels.length} labels do not fit ${data.length} classes`);
  const best = [...data.keys()].sort((a, b) => real(data[b]) - real(data[a])).slice(0, TOP_CLASSES);
  for (const index of best) addRow(hasLabels ? labels[index] : `class ${index}`, real(data[index]).toFixed(4));
}

// Returns what the page should say.
async function run() {
  if (!modelField.files[0]) return "Add a model.";
  const model = await modelOf(modelField.files[0]);
  const layout = layoutOf(model.inputs);
  scalingRow.hidden = layout.dtype !== "float32";
  if (!photoField.files[0]) return "Add a photo.";
  if (!scalingRow.hidden && !scaling.value) return "Choose the range of the pixels, which the model's documentation gives.";
  const labels = await labelsOf(labelsField.files[0]);
  const input = await tensorOf(photoField.files[0], layout, scaling.value, seen);
  seen.hidden = false;
  model.run(input); // The first run packs the weights.
  model.reset();
  const start = performance.now();
  const outputs = model.run(input);
  const milliseconds = performance.now() - start;
  for (const port of model.outputs) show(port, outputs[port.name], labels);
  return `It took ${milliseconds.toFixed(1)} ms, with ${model.isa} kernels on ${model.threads} thread${model.threads > 1 ? "s" : ""}.`;
}

// One at a time, in the order of the changes.
let latest = Promise.resolve();
function update() {
  latest = latest.then(async () => {
    results.replaceChildren();
    seen.hidden = true;
    status.textContent = "Working…";
    status.textContent = await run().catch((error) => error.message);
  });
}

function fieldFor(file) {
  if (file.type.startsWith("image/")) return photoField;
  return file.type === "text/plain" ? labelsField : modelField;
}

// The last model's range says nothing of the next one's.
modelField.addEventListener("change", () => (scaling.value = ""));
document.addEventListener("change", update);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  for (const file of [...event.dataTransfer.files]) {
    const alone = new DataTransfer();
    alone.items.add(file);
    fieldFor(file).files = alone.files;
    if (fieldFor(file) === modelField) scaling.value = "";
  }
  update();
});
update();
