#include "base/status.h"

#include <algorithm>
#include <cstdio>

namespace weft {

void TextPart::append_to(std::string& text) const {
  switch (kind_) {
    case Kind::kText: text += text_; break;
    case Kind::kShape:
      text += '[';
      for (size_t i = 0; i < std::min<size_t>(shape_->rank, WEFT_MAX_RANK); ++i) {
        if (i != 0) text += ',';
        text += std::to_string(shape_->dims[i]);
      }
      text += ']';
      break;
    case Kind::kReal: {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%g", real_);
      text += digits;
      break;
    }
    case Kind::kSigned: text += std::to_string(signed_); break;
    case Kind::kUnsigned: text += std::to_string(unsigned_); break;
  }
}

std::string join_text(std::initializer_list<TextPart> parts) {
  std::string joined;
  for (const TextPart& part : parts) part.append_to(joined);
  return joined;
}

Status::Status(weft_status code, std::initializer_list<TextPart> parts)
    : code_(code), message_(std::make_shared<const std::string>(join_text(parts))) {}

const std::string& Status::message() const {
  static const std::string kNone;
  return message_ ? *message_ : kNone;
}

}  // namespace weft
