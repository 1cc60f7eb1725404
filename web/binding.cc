// The class on which package/index.js builds `Model`. Each call returns {value} or {error, status}.
#include <emscripten/bind.h>

#include "client/error.h"
#include "client/model.h"
#include "weft_threads.h"

namespace weft::web {
namespace {

using emscripten::val;

template <class Item, class Convert>
val array_of(std::span<const Item> items, Convert convert) {
  val array = val::array();
  for (const Item& item : items) array.call<void>("push", convert(item));
  return array;
}

// It is valid until the memory next grows.
val view_of(const void* data, size_t bytes) {
  return val(emscripten::typed_memory_view(bytes, static_cast<const uint8_t*>(data)));
}

val copy_of(const void* data, size_t bytes) { return view_of(data, bytes).call<val>("slice"); }

void copy_in(const val& bytes, std::vector<uint64_t>& to) {
  const auto size = bytes["length"].as<size_t>();
  to.resize(size / sizeof(uint64_t) + 1);
  view_of(to.data(), size).call<void>("set", bytes);
}

val sizes_of(const weft_shape& shape) {
  return array_of(std::span(shape.dims, shape.rank), [](size_t size) { return size; });
}

weft_shape shape_of(const val& sizes) {
  weft_shape shape{sizes["length"].as<size_t>()};
  if (shape.rank > WEFT_MAX_RANK) throw client::Error(client::format("a shape has over %d dimensions", WEFT_MAX_RANK));
  for (size_t axis = 0; axis < shape.rank; ++axis) shape.dims[axis] = sizes[axis].as<size_t>();
  return shape;
}

// Null for an unknown rank. An open size is its name, or null.
val declared_shape(const weft_model_port& port) {
  if (port.shape.rank == WEFT_UNKNOWN_RANK) return val::null();
  val sizes = sizes_of(port.shape);
  for (size_t axis = 0; axis < port.shape.rank; ++axis) {
    const std::string name = port.axis_names[axis];
    if (port.open_axes >> axis & 1) sizes.set(axis, name.empty() ? val::null() : val(name));
  }
  return sizes;
}

val describe_ports(const std::vector<client::Port>& ports, const weft_model_port* declared) {
  return array_of(std::span(ports), [&](const client::Port& port) {
    val described = val::object();
    described.set("name", port.name);
    described.set("dtype", port.unsupported_type.empty() ? val(port.element.name()) : val::null());
    described.set("shape", declared_shape(*declared++));
    described.set("scale", port.quantization ? val(port.quantization->scale) : val::null());
    described.set("zeroPoint", port.quantization ? val(port.quantization->zero_point) : val::null());
    return described;
  });
}

template <class Action>
val outcome_of(Action action) {
  val outcome = val::object();
  const auto fail = [&](const std::string& message, weft_status status) {
    outcome.set("error", message);
    outcome.set("status", std::string(weft_status_name(status)));
  };
  try {
    outcome.set("value", action());
  } catch (const client::Error& error) {
    fail(error.what(), error.status);
  } catch (const std::exception&) {  // Only a size that the memory cannot hold throws anything else.
    fail("out of memory", WEFT_OUT_OF_MEMORY);
  }
  return outcome;
}

class Engine {
 public:
  // Returns the signatures.
  val open(const val& file, size_t thread_count, bool check_sizes) {
    return outcome_of([&] {
      copy_in(file, words_);
      file_ = {reinterpret_cast<const char*>(words_.data()), file["length"].as<size_t>()};
      check_sizes_ = check_sizes;
      const weft_threads_options options{.thread_count = thread_count};
      weft_threads* threads = nullptr;
      client::check(weft_create_threads(&options, &threads));
      threads_.reset(threads);
      model_.emplace(open_copy(/*profile=*/false));
      return array_of(std::span(model_->signatures()), [&](const client::Signature& signature) {
        const weft_model_signature& declared = model_->info().signatures[signature.index];
        val described = val::object();
        described.set("name", signature.name);
        described.set("inputs", describe_ports(signature.inputs, declared.inputs));
        described.set("outputs", describe_ports(signature.outputs, declared.outputs));
        return described;
      });
    });
  }

  // An input and an output are {bytes, shape}.
  val run(size_t index, const val& inputs) {
    return outcome_of([&] {
      const client::Signature& signature = model_->signatures()[index];
      const std::vector<weft_model_output> outputs = run_on(*model_, index, inputs);
      const client::Port* port = signature.outputs.data();
      return array_of(std::span(outputs), [&](const weft_model_output& output) {
        val result = val::object();
        result.set("bytes", copy_of(output.result, client::byte_size((port++)->element, output.shape)));
        result.set("shape", sizes_of(output.shape));
        return result;
      });
    });
  }

  // The steps of each of some runs. They are made on a copy, whose first run packs the weights and warms the caches.
  val profile(size_t index, const val& inputs, size_t runs) {
    return outcome_of([&] {
      client::Model copy = open_copy(/*profile=*/true);
      run_on(copy, index, inputs);
      val profiles = val::array();
      for (size_t run = 0; run < runs; ++run) {
        client::check(weft_reset_model(copy.handle()));
        run_on(copy, index, inputs);
        const weft_model_profile profile = copy.profile();
        profiles.call<void>("push",
                            array_of(std::span(profile.operators, profile.totals.operator_count), describe_step));
      }
      return profiles;
    });
  }

  val reset() {
    return outcome_of([&] {
      client::check(weft_reset_model(model_->handle()));
      return val::undefined();
    });
  }

  val unsupported() {
    return outcome_of([&] {
      return array_of(model_->unsupported(), [](const weft_model_unsupported& entry) {
        return pair_of(entry.name, val(std::string(entry.reason)));
      });
    });
  }

  val metadata() {
    return outcome_of([&] {
      const weft_model_info& info = model_->info();
      return array_of(std::span(info.metadata, info.metadata_count), [](const weft_model_metadata& entry) {
        return pair_of(entry.name, copy_of(entry.bytes, entry.size));
      });
    });
  }

  size_t thread_count() const { return weft_get_scheduler(threads_.get()).thread_count; }

 private:
  static val pair_of(const std::string& name, const val& value) { return val::array(std::vector{val(name), value}); }

  static val describe_step(const weft_operator_profile& step) {
    val described = val::object();
    described.set("name", std::string(step.name));
    described.set("kernel", std::string(step.kernel));
    described.set("outputShape", sizes_of(step.output_shape));
    described.set("multiplyAdds", static_cast<double>(step.multiply_adds));
    described.set("milliseconds", static_cast<double>(step.nanoseconds) / 1e6);
    return described;
  }

  client::Model open_copy(bool profile) const {
    return {file_, {.runtime = {.profile = profile, .scheduler = weft_get_scheduler(threads_.get())}}};
  }

  // The results lie in the model's memory. index.js has checked that each input's bytes fit its shape.
  std::vector<weft_model_output> run_on(client::Model& model, size_t index, const val& given) {
    const client::Signature& signature = model.signatures()[index];
    std::vector<weft_model_input> inputs(signature.inputs.size());
    inputs_.resize(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      copy_in(given[i]["bytes"], inputs_[i]);
      inputs[i] = {shape_of(given[i]["shape"]), inputs_[i].data()};
    }
    if (check_sizes_) model.check_sizes(signature, inputs, "open it with checkSizes: false");
    std::vector<weft_model_output> outputs(signature.outputs.size());
    model.run(signature, {index, inputs.size(), inputs.data(), outputs.size(), outputs.data()});
    return outputs;
  }

  std::vector<uint64_t> words_;
  std::span<const char> file_;  // In those words.
  bool check_sizes_ = true;
  std::unique_ptr<weft_threads, void (*)(weft_threads*)> threads_{nullptr, weft_delete_threads};
  std::optional<client::Model> model_;
  std::vector<std::vector<uint64_t>> inputs_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(weft) {
  emscripten::class_<Engine>("Engine")
      .constructor<>()
      .function("open", &Engine::open)
      .function("run", &Engine::run)
      .function("profile", &Engine::profile)
      .function("reset", &Engine::reset)
      .function("unsupported", &Engine::unsupported)
      .function("metadata", &Engine::metadata)
      .function("threadCount", &Engine::thread_count);
}

}  // namespace weft::web
