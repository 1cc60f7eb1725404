#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

#include "cli/files.h"
#include "cli/labels.h"
#include "cli/model_engine.h"
#include "cli/npy.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

constexpr size_t kDefaultTop = 5, kShownValues = 6;

// The scores are [classes], or [batch, classes] with any dimensions of 1 between or after. 0 for any other shape.
size_t class_count(const Array& scores) {
  const weft_shape& shape = scores.shape;
  if (scores.size() == 0 || shape.rank == 0) return 0;
  if (shape.rank == 1) return shape.dims[0];
  const size_t classes = *std::max_element(shape.dims + 1, shape.dims + shape.rank);
  return scores.size() == shape.dims[0] * classes ? classes : 0;
}

// A name for each class, perhaps blank. None if the output's values are to be printed instead of its best classes.
std::vector<std::string> class_names(const Arguments& arguments, const Metadata& metadata, const Array& scores) {
  const size_t classes = class_count(scores);
  const bool asked = arguments.top != 0 || !arguments.labels.empty();
  if (classes == 0 && asked) {
    throw Error("--labels and --top need a classifier, but the model's first output is " + scores.description());
  }
  if (classes == 0) return {};
  if (!arguments.labels.empty()) {
    const std::string file = read_file(arguments.labels);
    return about(arguments.labels, [&] { return decode_labels(file, classes); });
  }
  try {
    if (const std::optional<std::string> file = metadata.label_file()) {
      return about("the model's own label file, which --labels replaces",
                   [&] { return decode_labels(*file, classes); });
    }
  } catch (const Error&) {
    if (asked) throw;  // Otherwise the values are answer enough.
  }
  return std::vector<std::string>(asked ? classes : 0);
}

// A model that flattens with an open batch size turns a larger image into several meaningless rows of scores.
void check_rows_follow_batch(const client::Signature& signature, const weft_shape& input, const weft_shape& scores) {
  const weft_shape& declared = signature.inputs[0].shape;
  const weft_shape& declared_scores = signature.outputs[0].shape;
  if (declared.rank != 4 || scores.rank < 2 || scores.dims[0] == input.dims[0]) return;
  const bool rows_are_not_images = declared_scores.rank == scores.rank && declared_scores.dims[0] != declared.dims[0];
  if (rows_are_not_images) return;
  throw Error(format("the model declares %s, and on %s it gives %zu rows of scores for a batch of %zu",
                     shape_text(declared).c_str(), shape_text(input).c_str(), scores.dims[0], input.dims[0]));
}

std::string best_classes(const Array& scores, const Port& port, const std::vector<std::string>& labels, size_t top) {
  std::string text;
  for (size_t start = 0; start < scores.size(); start += labels.size()) {
    const auto score = [&](size_t index) { return port.real_value(scores.get(start + index)); };
    const auto merit = [&](size_t index) { return std::isnan(score(index)) ? -HUGE_VAL : score(index); };
    std::vector<size_t> order(labels.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](size_t a, size_t b) { return merit(a) != merit(b) ? merit(a) > merit(b) : a < b; });
    order.resize(std::min(order.size(), top));
    std::vector<std::vector<std::string>> rows{{"score", "class"}};
    for (const size_t index : order) {
      rows.push_back({format("%.4f", score(index)), format("%zu", index), labels[index]});
    }
    text += (start ? "\n" : "") + table("rrl", rows);
  }
  return text;
}

std::string first_values(const std::vector<Array>& outputs, const std::vector<Port>& ports) {
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::string values;
    for (size_t k = 0; k < std::min(outputs[i].size(), kShownValues); ++k) values += format("%g ", outputs[i].get(k));
    if (outputs[i].size() > kShownValues) values += "...";
    rows.push_back({format("output_%zu", i), ports[i].name, outputs[i].description(), values});
  }
  return table("llll", rows);
}

}  // namespace

void run_command(const Arguments& arguments, std::ostream& out) {
  ModelEngine engine(arguments);
  const client::Signature& signature = engine.signature();
  if (signature.outputs.empty()) throw Error("the model has no output");
  const Metadata metadata = engine.metadata();
  engine.set_inputs(read_inputs(arguments.inputs, signature.inputs, arguments.photo, metadata));
  engine.invoke();

  const std::vector<Array>& inputs = engine.inputs();
  const std::vector<Array> outputs = engine.outputs();
  const std::vector<std::string> labels = class_names(arguments, metadata, outputs[0]);
  if (!labels.empty() && !inputs.empty()) check_rows_follow_batch(signature, inputs[0].shape, outputs[0].shape);
  if (!arguments.output_dir.empty()) {
    std::vector<NamedFile> files(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) files[i] = {format("output_%zu.npy", i), encode_npy(outputs[i])};
    write_files(arguments.output_dir, files);
  }
  if (labels.empty()) {
    out << first_values(outputs, signature.outputs);
  } else {
    out << best_classes(outputs[0], signature.outputs[0], labels, arguments.top ? arguments.top : kDefaultTop);
  }
}

}  // namespace weft::cli
