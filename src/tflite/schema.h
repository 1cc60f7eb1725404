// The code that flatc makes from schema.fbs.
#pragma once

#include <climits>

// An operator has this name, which most C libraries give to a limit.
#undef ARG_MAX

#include "schema_generated.h"
