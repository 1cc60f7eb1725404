#include "subgraph/api/arguments.h"
#include "subgraph/api/handles.h"

using weft::guarded, weft::or_defaults, weft::Status;

weft_status weft_invoke_runtime(weft_runtime* runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->invoke({});
  });
}

weft_status weft_invoke_runtime_with_options(weft_runtime* runtime, const weft_invoke_options* options) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->invoke(or_defaults(options));
  });
}

weft_status weft_cancel_runtime(weft_runtime* runtime) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    runtime->cancel();
    return {};
  });
}

weft_status weft_start_runtime(weft_runtime* runtime, const weft_invoke_options* options,
                               const weft_completion* completion) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->start(or_defaults(options), or_defaults(completion));
  });
}

weft_status weft_wait_runtime(weft_runtime* runtime, uint64_t timeout_nanoseconds) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    return runtime->wait(timeout_nanoseconds);
  });
}

weft_status weft_stream_runtime(weft_runtime* runtime, const weft_stream* stream,
                                const weft_invoke_options* options) noexcept {
  return guarded(__func__, [&]() -> Status {
    WEFT_REQUIRE(runtime);
    WEFT_REQUIRE(stream);
    const weft_stream given = *stream;
    if (!given.input && !given.output) return weft::invalid("the stream has no callback, so it could never end");
    return runtime->stream([&] { return !given.input || given.input(given.context, runtime); },
                           [&] { return !given.output || given.output(given.context, runtime); }, or_defaults(options));
  });
}
