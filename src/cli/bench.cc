#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "cli/model_engine.h"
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

Timing time_operators(Arguments arguments, std::vector<Array> inputs) {
  arguments.engine.profile = true;
  ModelEngine engine(arguments);
  engine.set_inputs(std::move(inputs));
  return time_invokes(engine, arguments.seconds);
}

}  // namespace

void bench_command(const Arguments& arguments, std::ostream& out) {
  const Stopwatch loading;
  std::optional<ModelEngine> engine(std::in_place, arguments);
  const double load_ms = loading.ms();
  const std::vector<Port>& ports = engine->signature().inputs;
  std::vector<Array> inputs = arguments.inputs.empty()
                                  ? sample_inputs(ports)
                                  : read_inputs(arguments.inputs, ports, arguments.photo, engine->metadata());
  std::vector<Array> copies = arguments.profile ? inputs : std::vector<Array>();

  const Stopwatch creating;
  try {
    engine->set_inputs(std::move(inputs));
  } catch (const Error& error) {
    const bool guessed = arguments.inputs.empty() && std::ranges::any_of(ports, &Port::has_unknown_size);
    if (!guessed) throw;
    throw Error(format("%s. Open sizes count as 1 unless --shape gives them", error.what()));
  }
  const double create_ms = creating.ms();
  const Timing timing = time_invokes(*engine, arguments.seconds);
  const weft_runtime_info info = engine->plan().totals;
  engine.reset();
  const Timing profile = arguments.profile ? time_operators(arguments, std::move(copies)) : Timing{};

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
