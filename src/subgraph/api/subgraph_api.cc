#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"

using weft::deliver, weft::guarded, weft::Status;

weft_status weft_get_byte_size(weft_type type, const weft_shape* shape, size_t* bytes) noexcept {
  // Whole models ask this for every input and output of every run.
  if (shape && bytes && weft::is_valid_type(type) && weft::is_within_limits(*shape)) {
    *bytes = weft::dense_bytes(type, *shape);
    return WEFT_OK;
  }
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(shape);
    WEFT_REQUIRE(bytes);
    if (!weft::is_valid_type(type)) return weft::invalid("the type ", int{type}, " is unknown");
    return weft::check_limits(*shape);
  });
}

weft_status weft_create_subgraph(weft_subgraph** subgraph) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    *subgraph = new weft_subgraph;
    return {};
  });
}

void weft_delete_subgraph(weft_subgraph* subgraph) noexcept { delete subgraph; }

weft_status weft_define_tensor(weft_subgraph* subgraph, const weft_tensor* tensor, weft_id* id) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(tensor);
    WEFT_REQUIRE(id);
    return deliver(subgraph->define_tensor(*tensor), id);
  });
}

weft_status weft_define_node(weft_subgraph* subgraph, const weft_node* node, size_t input_count, const weft_id* inputs,
                             size_t output_count, const weft_id* outputs) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(node);
    WEFT_REQUIRE_ARRAY(input_count, inputs);
    WEFT_REQUIRE_ARRAY(output_count, outputs);
    return subgraph->define_node(*node, {inputs, input_count}, {outputs, output_count});
  });
}

weft_status weft_get_subgraph_shape(const weft_subgraph* subgraph, weft_id id, weft_shape* shape) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(shape);
    return deliver(subgraph->shape_of(id), shape);
  });
}

weft_status weft_pin_shape(weft_subgraph* subgraph, weft_id id, uint32_t axes) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    return subgraph->pin_shape(id, axes);
  });
}

weft_status weft_pin_values(weft_subgraph* subgraph, weft_id id, const void** data, bool* constant) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(subgraph);
    WEFT_REQUIRE(data);
    WEFT_TRY_LET(value, subgraph->pin_values(id));
    *data = value->data;
    if (constant) *constant = value->constant;
    return {};
  });
}
