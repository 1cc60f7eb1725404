// Calls into ONNX Runtime, and out of it. On this side a failure is an exception.
#pragma once

#include <vector>

#include "model/error.h"
#include "onnx/provider/host.h"

namespace weft::onnx {

// The functions of the one ONNX Runtime that loaded this library. They are null until load_host() has succeeded.
const host::Functions& ort();

// Refuses a host that is too old.
void load_host(const host::ApiBase& base);

// Throws the host's message, if there is a status, and releases it.
void require_ort(host::Status* status);

// The one result of a call such as Node_GetName.
template <class Owner, class Result>
Result ask(host::Status* (*get)(Owner*, Result*), std::type_identity_t<Owner*> owner) {
  Result result{};
  require_ort(get(owner, &result));
  return result;
}

// A list that the host gives through a pair of calls, such as Node_GetNumInputs and Node_GetInputs.
template <class Owner, class Item>
std::vector<Item> ask_list(host::Status* (*count)(Owner*, size_t*), host::Status* (*get)(Owner*, Item*, size_t),
                           std::type_identity_t<Owner*> owner) {
  std::vector<Item> items(ask(count, owner));
  if (!items.empty()) require_ort(get(owner, items.data(), items.size()));
  return items;
}

// Within a catch block: the exception as a status for the host.
host::Status* status_of_exception() noexcept;

// Runs the body of a callback.
template <class Body>
host::Status* callback(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception&) {
    return status_of_exception();
  }
}

}  // namespace weft::onnx
