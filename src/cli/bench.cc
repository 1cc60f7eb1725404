#include <nlohmann/json.hpp>
#include <ostream>

#include "cli/commands.h"
#include "cli/text.h"
#include "cli/timing.h"

namespace weft::cli {
namespace {

using Json = nlohmann::ordered_json;

Json operators_json(const Timing& timing) {
  Json list = Json::array();
  for (const OperatorTime& step : timing.operators) {
    const weft_shape& shape = step.output_shape;
    list.push_back({{"name", step.name},
                    {"kernel", step.kernel},
                    {"output_shape", std::vector<size_t>(shape.dims, shape.dims + shape.rank)},
                    {"multiply_adds", step.multiply_adds},
                    {"tiles", step.tile_count},
                    {"median_ms", step.median_ms}});
  }
  return list;
}

}  // namespace

void bench_command(const Arguments& arguments, std::ostream& out) {
  const Stopwatch loading;
  Network network = ModelFile(arguments.model).network();
  const double load_ms = loading.ms();
  const Metadata metadata = arguments.inputs.empty() ? Metadata() : read_annotations(arguments.model, network);
  apply_shapes(arguments.shapes, network.inputs);
  const std::vector<Array> inputs = arguments.inputs.empty()
                                        ? sample_inputs(network.inputs)
                                        : read_inputs(arguments.inputs, network.inputs, arguments.photo, metadata);

  const Stopwatch creating;
  std::optional<Engine> engine(std::in_place, network, arguments.engine);
  const double create_ms = creating.ms();
  engine->set_inputs(inputs);
  const Timing timing = time_invokes(*engine, arguments.seconds);
  const weft_runtime_info info = engine->info();
  engine.reset();
  const Timing profile =
      arguments.profile ? time_operators(network, arguments.engine, inputs, arguments.seconds) : Timing{};

  if (!arguments.json) {
    if (arguments.profile) out << profile_tables(profile) << "\n";
    out << runtime_summary(info) << format("Load %.2f ms, create %.2f ms\n", load_ms, create_ms)
        << timing_summary(timing);
    return;
  }
  Json report{{"model", arguments.model},
              {"isa", info.isa},
              {"threads", info.thread_count},
              {"runs", timing.runs},
              {"median_ms", timing.median_ms},
              {"min_ms", timing.min_ms},
              {"load_ms", load_ms},
              {"create_ms", create_ms},
              {"workspace_bytes", info.workspace_bytes},
              {"weight_bytes", info.weight_bytes},
              {"multiply_adds", timing.multiply_adds()}};
  if (arguments.profile) report["operators"] = operators_json(profile);
  out << report.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << "\n";
}

}  // namespace weft::cli
