// How the core reports a failure: a code and a sentence, returned and never thrown. The entry points in subgraph/api
// turn one into the thread's last error.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "weft.h"

namespace weft {

// One part of a message. It refers to its argument, so it lives only within the call that joins the parts.
class TextPart {
 public:
  TextPart(const char* text) : kind_(Kind::kText), text_(text) {}
  TextPart(const std::string& text) : TextPart(text.c_str()) {}
  TextPart(weft_type type) : TextPart(weft_type_name(type)) {}
  TextPart(const weft_shape& shape) : kind_(Kind::kShape), shape_(&shape) {}
  TextPart(double number) : kind_(Kind::kReal), real_(number) {}
  template <std::signed_integral T>
  TextPart(T number) : kind_(Kind::kSigned), signed_(number) {}
  template <std::unsigned_integral T>
  TextPart(T number) : kind_(Kind::kUnsigned), unsigned_(number) {}

  void append_to(std::string& text) const;

 private:
  enum class Kind { kText, kShape, kReal, kSigned, kUnsigned };
  Kind kind_;
  union {
    const char* text_;
    const weft_shape* shape_;
    double real_;
    int64_t signed_;
    uint64_t unsigned_;
  };
};

std::string join_text(std::initializer_list<TextPart> parts);

template <class... Parts>
std::string text(const Parts&... parts) {
  return join_text({parts...});
}

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(weft_status code, std::initializer_list<TextPart> parts);

  bool ok() const { return code_ == WEFT_OK; }
  weft_status code() const { return code_; }
  const std::string& message() const;

  // The same failure, said of `subject`.
  Status about(const std::string& subject) const { return {code_, {subject, ": ", message()}}; }

 private:
  weft_status code_ = WEFT_OK;
  std::shared_ptr<const std::string> message_;  // Null on success, so that success is cheap to make and drop.
};

template <class... Parts>
Status invalid(const Parts&... parts) {
  return {WEFT_INVALID_ARGUMENT, {parts...}};
}

template <class... Parts>
Status unsupported(const Parts&... parts) {
  return {WEFT_UNSUPPORTED, {parts...}};
}

template <class... Parts>
Status invalid_state(const Parts&... parts) {
  return {WEFT_INVALID_STATE, {parts...}};
}

template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }
  T& operator*() { return *value_; }
  T* operator->() { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace weft

#define WEFT_TRY(expression)                                                                 \
  do {                                                                                       \
    if (::weft::Status tried_status = (expression); !tried_status.ok()) return tried_status; \
  } while (false)

// Declares `name` as the value of a Result, or returns its failure.
#define WEFT_TRY_LET(name, expression)                    \
  auto name##_result = (expression);                      \
  if (!name##_result.ok()) return name##_result.status(); \
  auto& name = *name##_result  // NOLINT(bugprone-macro-parentheses): a declaration
