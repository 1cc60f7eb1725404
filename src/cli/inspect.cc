#include <ostream>
#include <span>

#include "cli/commands.h"
#include "cli/text.h"
#include "cli/timing.h"

namespace weft::cli {
namespace {

std::string port_table(std::span<const weft_tflite_tensor> tensors) {
  std::vector<std::vector<std::string>> rows;
  for (const weft_tflite_tensor& tensor : tensors) {
    rows.push_back(
        {format("%zu", rows.size()), tensor.name,
         tensor.id == WEFT_NO_ID ? format("%s, unsupported", tensor.type_name) : port_of(tensor).description()});
  }
  return table("rll", rows);
}

std::string unsupported_table(std::span<const weft_tflite_unsupported> operators) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [index, name, reason] : operators) rows.push_back({format("%zu", index), name, reason});
  return table("rll", rows);
}

std::string plan_table(const Engine& engine) {
  std::vector<std::vector<std::string>> rows{{"#", "MMAC", "tiles", "output", "kernel", "operator"}};
  for (const weft_operator_profile& step : engine.operators()) {
    rows.push_back({format("%zu", rows.size() - 1),
                    step.multiply_adds ? format("%.2f", static_cast<double>(step.multiply_adds) / 1e6) : "",
                    format("%zu", step.tile_count), shape_text(step.output_shape), step.kernel, step.name});
  }
  return table("rrrlll", rows);
}

}  // namespace

void inspect_command(const Arguments& arguments, std::ostream& out) {
  const ModelFile file(arguments.model);
  const weft_tflite_info& info = file.info();
  out << "Inputs\n" << port_table({info.inputs, info.input_count});
  out << "Outputs\n" << port_table({info.outputs, info.output_count});
  if (info.unsupported_count) {
    out << format("Unsupported: %zu of the file's %zu operators\n", info.unsupported_count, info.operator_count)
        << unsupported_table({info.unsupported, info.unsupported_count});
    return;
  }
  const Engine engine(file.network(), arguments.engine);
  out << format("Plan for the file's %zu operators\n", info.operator_count) << plan_table(engine) << "\n"
      << runtime_summary(engine.info());
}

}  // namespace weft::cli
