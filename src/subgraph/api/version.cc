#include "weft.h"

#define WEFT_QUOTE(token) #token
#define WEFT_DOTTED(major, minor, patch) WEFT_QUOTE(major) "." WEFT_QUOTE(minor) "." WEFT_QUOTE(patch)

const char* weft_version() noexcept { return WEFT_DOTTED(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH); }
