// The two symbols that ONNX Runtime loads, the factory that they give, and the provider that it makes for each session.
#include <cstdio>
#include <deque>

#include "onnx/provider/calls.h"
#include "onnx/provider/choose.h"
#include "onnx/provider/kernel.h"

namespace weft::onnx {
namespace {

constexpr const char* kProviderName = "WeftExecutionProvider";
// The host files a provider's options among the session's, under its name in lower case.
constexpr std::string_view kOptionPrefix = "ep.weftexecutionprovider.";

model::PluginOptions read_options(const host::SessionOptions& session) {
  host::KeyValuePairs* entries = ask(ort().GetSessionOptionsConfigEntries, &session);
  const std::unique_ptr<host::KeyValuePairs, void (*)(host::KeyValuePairs*)> owner(entries, ort().ReleaseKeyValuePairs);
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  size_t count = 0;
  ort().GetKeyValuePairs(entries, &keys, &values, &count);

  model::PluginOptions options;
  for (size_t i = 0; i < count; ++i) {
    std::string_view key = keys[i];
    if (!key.starts_with(kOptionPrefix)) continue;
    key.remove_prefix(kOptionPrefix.size());
    if (!options.set(key, values[i])) {
      model::invalid("there is no option ", model::quoted_name(key), "; the options are ", model::PluginOptions::kKeys);
    }
  }
  return options;
}

class Provider : public host::Ep {
 public:
  explicit Provider(const host::SessionOptions& session)
      : Ep{.ort_version_supported = host::kApiVersion,
           .GetName = [](const Ep*) { return kProviderName; },
           .GetCapability = claim,
           .Compile = compile,
           // The kernels last as long as the provider.
           .ReleaseNodeComputeInfos = [](Ep*, host::ComputeInfo**, size_t) {}},
        lanes_(read_options(session)) {}

 private:
  static host::Status* claim(Ep* self, const host::Graph* graph, host::SupportInfo* support) {
    return callback([&] {
      const Choice choice = choose_parts(*graph);
      if (static_cast<Provider*>(self)->lanes_.options().report) {
        for (const std::string& line : choice.report) std::fprintf(stderr, "Weft: %s\n", line.c_str());
      }
      const host::FusionOptions fusion{.ort_version_supported = host::kApiVersion, .drop_constant_initializers = false};
      for (const std::vector<const host::Node*>& part : choice.parts) {
        require_ort(ort().EpGraphSupportInfo_AddNodesToFuse(support, part.data(), part.size(), &fusion));
      }
    });
  }

  static host::Status* compile(Ep* self, const host::Graph** graphs, const host::Node** fused, size_t count,
                               host::ComputeInfo** kernels, host::Node** /*context_nodes*/) {
    return callback([&] {
      auto& provider = *static_cast<Provider*>(self);
      for (size_t i = 0; i < count; ++i) {
        kernels[i] = &provider.kernels_.emplace_back(provider.lanes_, *graphs[i], *fused[i]);
      }
    });
  }

  Lanes lanes_;
  std::deque<Kernel> kernels_;
};

// Weft computes on whichever processors its threads run on, so it offers one device however many there are.
host::Status* offer_device(host::Factory* factory, const host::HardwareDevice* const* devices, size_t count,
                           host::EpDevice** offers, size_t room, size_t* made) {
  *made = 0;
  for (const host::HardwareDevice* device : std::span(devices, count)) {
    if (room == 0 || ort().HardwareDevice_Type(device) != host::DeviceType::kCpu) continue;
    host::Status* failure = ort().CreateEpDevice(factory, device, nullptr, nullptr, offers);
    *made = failure ? 0 : 1;
    return failure;
  }
  return nullptr;
}

host::Status* create_provider(host::Factory* /*factory*/, const host::HardwareDevice* const* /*devices*/,
                              const host::KeyValuePairs* const* /*metadata*/, size_t /*count*/,
                              const host::SessionOptions* session, const host::Logger* /*logger*/,
                              host::Ep** provider) {
  return callback([&] { *provider = new Provider(*session); });
}

host::Status* no_data_transfer(host::Factory* /*factory*/, host::DataTransfer** transfer) {
  *transfer = nullptr;
  return nullptr;
}

constexpr host::Factory kFactory{
    .ort_version_supported = host::kApiVersion,
    .GetName = [](const host::Factory*) { return kProviderName; },
    .GetVendor = [](const host::Factory*) { return "Weft"; },
    .GetSupportedDevices = offer_device,
    .CreateEp = create_provider,
    .ReleaseEp = [](host::Factory*, host::Ep* provider) { delete static_cast<Provider*>(provider); },
    .GetVendorId = [](const host::Factory*) { return uint32_t{0}; },
    .GetVersion = [](const host::Factory*) { return weft_version(); },
    .CreateDataTransfer = no_data_transfer,
    .IsStreamAware = [](const host::Factory*) { return false; }};

}  // namespace

extern "C" WEFT_API host::Status* CreateEpFactories(const char* /*name*/, const host::ApiBase* base,
                                                    const host::Logger* /*logger*/, host::Factory** factories,
                                                    size_t room, size_t* made) {
  return callback([&] {
    load_host(*base);
    if (room == 0) model::invalid("the host has no room for a factory");
    factories[0] = new host::Factory(kFactory);
    *made = 1;
  });
}

extern "C" WEFT_API host::Status* ReleaseEpFactory(host::Factory* factory) {
  delete factory;
  return nullptr;
}

}  // namespace weft::onnx
