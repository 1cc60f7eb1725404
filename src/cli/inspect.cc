#include <algorithm>
#include <ostream>

#include "cli/model_engine.h"
#include "cli/text.h"
#include "cli/timing.h"

namespace weft::cli {
namespace {

std::string port_table(const std::vector<Port>& ports) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(ports.size());
  for (const Port& port : ports) rows.push_back({format("%zu", rows.size()), port.name, port.description()});
  return table("rll", rows);
}

std::string unsupported_table(std::span<const weft_model_unsupported> operators) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [graph, index, name, reason] : operators) {
    rows.push_back({graph == 0 ? format("%zu", index) : format("%zu of graph %zu", index, graph), name, reason});
  }
  return table("rll", rows);
}

std::string plan_table(std::span<const weft_operator_profile> operators) {
  std::vector<std::vector<std::string>> rows{{"#", "MMAC", "tiles", "output", "kernel", "operator"}};
  for (const weft_operator_profile& step : operators) {
    rows.push_back({format("%zu", rows.size() - 1),
                    step.multiply_adds ? format("%.2f", static_cast<double>(step.multiply_adds) / 1e6) : "",
                    format("%zu", step.tile_count), shape_text(step.output_shape), step.kernel, step.name});
  }
  return table("rrrlll", rows);
}

std::string plan_text(client::Model& model, const client::Signature& signature) {
  std::vector<weft_model_input> inputs;
  for (const Port& port : signature.inputs) inputs.push_back({port.shape});
  std::vector<weft_shape> outputs;
  try {
    outputs = model.prepare(signature, inputs);
  } catch (const Error& error) {
    if (std::ranges::none_of(signature.inputs, &Port::has_unknown_size)) throw;
    return "A plan needs the open sizes, which --shape gives: " + printable(error.what()) + "\n";
  }
  const weft_model_profile profile = model.profile();
  const bool whole = std::ranges::count(outputs, size_t{WEFT_UNKNOWN_RANK}, &weft_shape::rank) == 0;
  const std::string heading = signature.name.empty() ? "Plan" : "Plan of '" + printable(signature.name) + "'";
  return heading + (whole ? "\n" : ", as far as it is known without data\n") +
         plan_table({profile.operators, profile.totals.operator_count}) + "\n" + runtime_summary(profile.totals);
}

}  // namespace

void inspect_command(const Arguments& arguments, std::ostream& out) {
  client::Model model = open_model(arguments);
  const bool one_chosen = arguments.signature || !arguments.shapes.empty();
  const std::vector signatures = one_chosen ? std::vector{chosen_signature(model, arguments)} : model.signatures();
  const weft_model_info& info = model.info();
  out << format("Format %s; operators %zu, signatures %zu, variables %zu\n", info.format, info.operator_count,
                info.signature_count, info.variable_count);
  for (const client::Signature& signature : signatures) {
    if (!signature.name.empty()) out << "\nSignature '" << printable(signature.name) << "'\n";
    out << "Inputs\n" << port_table(signature.inputs) << "Outputs\n" << port_table(signature.outputs);
  }
  if (const auto unsupported = model.unsupported(); !unsupported.empty()) {
    out << format("\nUnsupported: %zu of the file's %zu operators\n", unsupported.size(), info.operator_count)
        << unsupported_table(unsupported);
    return;
  }
  for (const client::Signature& signature : signatures) out << "\n" << plan_text(model, signature);
}

}  // namespace weft::cli
