#include "subgraph/api_session.h"
#include "support/expect.h"

namespace weft::test {
namespace {

TEST(ApiSequences, NeverCrashOrBreakAPromise) {
  size_t operators_run = 0, invokes = 0;
  for_each_seed(200, [&](Random& random) {
    std::vector<uint8_t> bytes(8192);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.bits());
    ApiSession session(bytes);
    EXPECT_NO_THROW(session.play());
    operators_run += session.operators_run;
    invokes += session.invokes;
  });
  RecordProperty("operators_run", static_cast<int>(operators_run));
  RecordProperty("invokes", static_cast<int>(invokes));
  EXPECT_GT(operators_run, 0U);
  EXPECT_GT(invokes, 0U);
}

}  // namespace
}  // namespace weft::test
