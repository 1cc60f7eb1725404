#include <CLI/CLI.hpp>
#include <cmath>
#include <ostream>

#include "base/system/system.h"
#include "cli/commands.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

constexpr int kFailed = 1, kWrongUsage = 2;

void add_engine_options(CLI::App& command, EngineOptions& options) {
  command.add_option("--threads", options.threads, "Threads to compute on (default: every core that it may use)")
      ->check(CLI::Range(1, WEFT_MAX_THREADS).description(""));
  command.add_option("--isa", options.isa, "Highest instruction set to use, such as scalar, sse2, avx2 or neon");
  command.add_flag("--fp16", options.fp16_arithmetic, "Compute in fp16 where the processor can, which is less precise");
  const auto set_precision = [&options](const std::string& name) {
    if (weft_precision_by_name(name.c_str(), &options.precision) != WEFT_OK) {
      throw CLI::ValidationError("--precision", "got " + name + ", but fp32, bf16 or bf16x3 is wanted");
    }
  };
  command
      .add_option_function<std::string>("--precision", set_precision, "How a matrix unit may multiply floats (fp32)")
      ->type_name("fp32|bf16|bf16x3");
  const auto add_switch = [&](const char* name, uint32_t bit, const char* help) {
    command.add_flag_callback(
        name, [&options, bit] { options.disabled_optimizations |= bit; }, help);
  };
  add_switch("--no-rewrites", WEFT_OPTIMIZE_REWRITES, "Do not fold, fuse or drop nodes");
  add_switch("--no-winograd", WEFT_OPTIMIZE_WINOGRAD, "Compute every convolution directly");
  add_switch("--no-chains", WEFT_OPTIMIZE_CHAINS, "Finish each operator before the next starts");
}

// Finite numbers between commas. Empty if the text is anything else.
std::vector<double> parse_numbers(const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& word : CLI::detail::split(text, ',')) {
    double number = 0;
    if (!CLI::detail::lexical_cast(CLI::detail::trim_copy(word), number) || !std::isfinite(number)) return {};
    numbers.push_back(number);
  }
  return numbers;
}

void add_photo_options(CLI::App& command, PhotoOptions& options) {
  PixelScaling& scaling = options.scaling;
  const auto set_range = [&scaling](const std::string& text) {
    const std::vector<double> ends = parse_numbers(text);
    if (ends.size() != 2 || !std::isfinite(ends[1] - ends[0])) {
      throw CLI::ValidationError("--range", "got " + text + ", but two numbers such as 0,255 are wanted");
    }
    scaling.range = {ends[0], ends[1]};
  };
  command.add_option_function<std::string>("--range", set_range, "The values of an image's black and white")
      ->type_name("BLACK,WHITE");

  const auto add_statistic = [&command](const char* name, std::vector<double>& numbers, const char* help) {
    const auto set = [name, &numbers](const std::string& text) {
      numbers = parse_numbers(text);
      if (numbers.size() == 1 || numbers.size() == 3) return;
      throw CLI::ValidationError(name, "got " + text + ", but one number or three such as 0.5,0.4,0.4 are wanted");
    };
    command.add_option_function<std::string>(name, set, help)->type_name("R,G,B");
  };
  add_statistic("--mean", scaling.mean, "Subtract this from each channel of an image");
  add_statistic("--std", scaling.deviation, "Then divide each channel by this");

  const auto set_resize = [&options](const std::string& mode) {
    options.resize = mode == "crop" ? Resize::kCrop : mode == "pad" ? Resize::kPad : Resize::kStretch;
  };
  command.add_option_function<std::string>("--resize", set_resize, "How an image gets the model's size (stretch)")
      ->check(CLI::IsMember({"stretch", "crop", "pad"}));
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  command.add_option("model", arguments.model, "A .tflite, .litertlm or .onnx file")->required();
  command.add_option("--signature", arguments.signature, "The model's entry point (default: its first)")
      ->type_name("NAME");
  command.add_option("--cache", arguments.cache, "Keep packed weights here, to start faster next time")
      ->type_name("DIR");
  const auto add_shape = [&arguments](const std::string& text) { arguments.shapes.push_back(text); };
  command.add_option_function<std::string>("--shape", add_shape, "An input's shape, in place of the model's")
      ->type_name("[NAME=]1,224,224,3")
      ->trigger_on_parse();
}

void add_input_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--input", arguments.inputs, "A .npy file, or a PNG, JPEG or BMP; once for each input")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  add_photo_options(command, arguments.photo);
}

void add_seconds_option(CLI::App& command, double& seconds) {
  const auto set_seconds = [&seconds](double value) {
    if (!(value >= 0 && value <= 3600)) throw CLI::ValidationError("--seconds", "0 to 3600 is wanted");
    seconds = value;
  };
  command.add_option_function<double>("--seconds", set_seconds, "How long to measure (default 1)");
}

void define_commands(CLI::App& app, Arguments& arguments, std::ostream& out) {
  const auto add_command = [&](const char* name, void (*action)(const Arguments&, std::ostream&), const char* help) {
    CLI::App* command = app.add_subcommand(name, help)->callback([&, action] { action(arguments, out); });
    if (action != demo_command) add_model_options(*command, arguments);
    add_engine_options(*command, arguments.engine);
    return command;
  };

  CLI::App& run = *add_command("run", run_command, "Run a model on .npy files or on a photo");
  add_input_options(run, arguments);
  run.add_option("--output-dir", arguments.output_dir, "Write output_0.npy, output_1.npy, ... here")->type_name("DIR");
  run.add_option("--labels", arguments.labels, "Print the top five classes, named by these lines")->type_name("FILE");
  run.add_option("--top", arguments.top, "Print this many of the best classes")
      ->check(CLI::Range(1, 1 << 30).description(""));

  CLI::App& bench = *add_command("bench", bench_command, "Time a model");
  add_input_options(bench, arguments);
  add_seconds_option(bench, arguments.seconds);
  bench.add_flag("--profile", arguments.profile, "Time each operator too");
  bench.add_flag("--json", arguments.json, "Print JSON");

  add_command("inspect", inspect_command, "Show a model's signatures, unsupported operators and plan");
  add_seconds_option(*add_command("demo", demo_command, "Check and time a built-in MobileNetV2 with seeded weights"),
                     arguments.seconds);
}

}  // namespace

int run_program(int argc, const char* const* argv, std::ostream& out, std::ostream& errors) {
  const auto fail = [&](int status, const std::string& message) {
    errors << "weft: " << printable(message) << "\n";
    return status;
  };
  os::prepare_program();
  Arguments arguments;
  CLI::App app("Runs neural networks on the CPU.", "weft");
  try {
    app.set_version_flag("--version", format("weft %s", weft_version()));
    app.require_subcommand(0, 1);
    define_commands(app, arguments, out);
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      return fail(kWrongUsage, "name a command: run, bench, inspect or demo (see --help)");
    }
  } catch (const CLI::Success& request) {
    app.exit(request, out, errors);
  } catch (const CLI::ParseError& error) {
    return fail(kWrongUsage, format("%s (see --help)", error.what()));
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailed, error.what());
  }
  return out.flush() ? 0 : fail(kFailed, "cannot write to standard output");
}

}  // namespace weft::cli
