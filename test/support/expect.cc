#include "support/expect.h"

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "support/partition.h"
#include "ukernels/levels.h"

namespace weft::test {
namespace {

bool element_matches(const Tensor& got, const Tensor& wanted, size_t i, Tolerance tolerance) {
  if (!wanted.is_float()) return got.code(i) == wanted.code(i);
  const double a = got.get(i), b = wanted.get(i);
  if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  const double rounding = wanted.type == WEFT_F16 ? 0x1p-10 : wanted.type == WEFT_BF16 ? 0x1p-7 : 0;
  return std::abs(a - b) <=
         tolerance.absolute + (tolerance.relative + (tolerance.relative > 0 ? rounding : 0)) * std::abs(b);
}

}  // namespace

std::vector<const char*> runnable_levels() {
  std::vector<const char*> names;
  for (const Level& level : all_levels()) {
    if (level.runs_on(host_cpu())) names.push_back(level.kernels.isa);
  }
  return names;
}

testing::AssertionResult outputs_match(const std::vector<Tensor>& got, const std::vector<Tensor>& wanted,
                                       Tolerance tolerance) {
  if (wanted.empty() || got.size() != wanted.size()) {
    return testing::AssertionFailure() << got.size() << " outputs, and " << wanted.size() << " are wanted";
  }
  for (size_t k = 0; k < got.size(); ++k) {
    if (got[k].dims != wanted[k].dims) {
      return testing::AssertionFailure() << "output " << k << " has shape " << testing::PrintToString(got[k].dims)
                                         << ", not " << testing::PrintToString(wanted[k].dims);
    }
    for (size_t i = 0, size = got[k].size(); i < size; ++i) {
      if (element_matches(got[k], wanted[k], i, tolerance)) continue;
      return testing::AssertionFailure() << "output " << k << " of shape " << testing::PrintToString(got[k].dims)
                                         << " has " << got[k].get(i) << " at "
                                         << testing::PrintToString(got[k].index(i)) << ", not " << wanted[k].get(i);
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bits(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  if (testing::AssertionResult match = outputs_match(a, b, kExact); !match) return match;
  for (size_t k = 0; k < a.size(); ++k) {
    if (a[k].bytes != b[k].bytes) {
      return testing::AssertionFailure() << "output " << k << " has equal values in other bits";
    }
  }
  return testing::AssertionSuccess();
}

void expect_matches_reference(const TestGraph& graph, Tolerance tolerance, weft_runtime_options options) {
  std::vector<Tensor> wanted = graph.reference_outputs("scalar");
  bool for_shorts = true;
  Random random(wanted.at(0).size());
  for (const char* level : runnable_levels()) {
    if (std::exchange(for_shorts, multiplies_shorts(level)) != multiplies_shorts(level)) {
      wanted = graph.reference_outputs(level);
    }
    options.max_isa = level;
    const RuntimeHandle runtime = create_runtime(graph, options);
    const std::vector<Tensor> got = invoke(runtime.get(), graph);
    ASSERT_TRUE(outputs_match(got, wanted, tolerance)) << "at level " << level << "\n" << describe_plan(runtime.get());
    ASSERT_TRUE(same_bits(run_in_random_pieces(graph, options, random), got)) << "in pieces, at level " << level << "\n"
                                                                              << describe_plan(runtime.get());
  }
}

void expect_values(const TestGraph& graph, const std::vector<double>& values, Tolerance tolerance) {
  for (const char* level : runnable_levels()) {
    const Tensor got = run(graph, {.max_isa = level}).at(0);
    ASSERT_EQ(got.size(), values.size());
    EXPECT_TRUE(outputs_match({got}, {make_tensor(got.dims, values, got)}, tolerance)) << "at level " << level;
  }
}

void expect_refused(const TestGraph& graph, weft_status status, const std::string& words) {
  try {
    run(graph);
    ADD_FAILURE() << "the graph ran, but should have failed with: " << words;
  } catch (const StatusError& error) {
    EXPECT_EQ(error.status, status) << error.what();
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

bool runs_all_seeds() {
  const char* scale = std::getenv("WEFT_TEST_SCALE");
  return !std::getenv("WEFT_TEST_SEED") && (!scale || std::stod(scale) >= 1);
}

void for_each_seed(size_t count, const std::function<void(Random&)>& body) {
  const char *only = std::getenv("WEFT_TEST_SEED"), *scale = std::getenv("WEFT_TEST_SCALE");
  const size_t first = only ? std::stoull(only) : 0;
  const size_t last =
      only ? first + 1 : static_cast<size_t>(std::ceil(static_cast<double>(count) * (scale ? std::stod(scale) : 1)));
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  for (size_t seed = first; seed < last && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "repeat with: WEFT_TEST_SEED=" << seed << " "
                                    << testing::internal::GetArgvs().at(0)
                                    << " --gtest_filter=" << test.test_suite_name() << "." << test.name());
    Random random(seed);
    try {
      body(random);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

}  // namespace weft::test
