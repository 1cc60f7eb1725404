// The C entry points of weft_weights.h.
#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"
#include "subgraph/graph/last_error.h"

using weft::guarded, weft::or_defaults, weft::Status;

weft_status weft_create_weights(const weft_allocator* allocator, weft_weights** weights) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(weights);
    const weft_allocator given = or_defaults(allocator);
    WEFT_TRY(weft::check_allocator(given));
    *weights = new weft_weights{std::make_shared<weft::WeightStore>(weft::Allocator(given))};
    return {};
  });
}

void weft_delete_weights(weft_weights* weights) noexcept { delete weights; }

weft_status weft_trim_weights(weft_weights* weights) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(weights);
    weights->shared->trim();
    return {};
  });
}

weft_status weft_get_weights_info(const weft_weights* weights, weft_weights_info* info) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(weights);
    WEFT_REQUIRE(info);
    *info = weights->shared->info();
    return {};
  });
}

weft_status weft_export_weights(const weft_weights* weights, const weft_writer* writer) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(weights);
    WEFT_REQUIRE(writer);
    WEFT_REQUIRE(writer->write);
    return weights->shared->export_image([&](const void* data, size_t bytes) {
      const weft::Fault fault = weft::call_host(writer->write, writer->context, data, bytes);
      return fault ? Status(fault.code, {fault.cause}) : Status();
    });
  });
}

weft_status weft_import_weights(weft_weights* weights, const weft_weights_image* image) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(weights);
    WEFT_REQUIRE(image);
    WEFT_REQUIRE(image->data);
    return weights->shared->import_image(*image);
  });
}
