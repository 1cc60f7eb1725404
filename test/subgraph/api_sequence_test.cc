#include "subgraph/api_session.h"
#include "support/expect.h"

namespace weft::test {
namespace {

TEST(ApiSequences, NeverCrashOrBreakAPromise) {
  std::set<weft_op> run_alone, defined;
  size_t invokes = 0;
  for_each_seed(200, [&](Random& random) {
    std::vector<uint8_t> bytes(1024);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.bits());
    ApiSession session(bytes);
    session.play();
    run_alone.merge(session.run_alone);
    defined.merge(session.defined);
    invokes += session.invokes;
  });
  RecordProperty("invokes", static_cast<int>(invokes));
  if (!runs_all_seeds() || HasFailure()) return;
  for (const weft_op op : all_operations()) {
    EXPECT_TRUE(run_alone.contains(op) && defined.contains(op)) << weft_op_name(op) << " was never reached";
  }
  EXPECT_GT(invokes, 200U);
}

}  // namespace
}  // namespace weft::test
