// The types must accept this, and refuse what is marked.
import { Model, Tensor, WeftError } from "../../web/package/index";

export async function best(file: Blob): Promise<number> {
  const model = await Model.open(file, { threads: 2 });
  try {
    const scores: Tensor = model.run({ pixels: { data: new Float32Array(3), shape: [1, 3] } })[model.outputs[0].name];
    // @ts-expect-error A plain array has no type of element.
    model.run({ pixels: { data: [1, 2, 3], shape: [1, 3] } });
    return scores.shape[1] + model.profile()[0].milliseconds;
  } catch (error) {
    return error instanceof WeftError ? error.status.length : -1;
  } finally {
    model.close();
  }
}
