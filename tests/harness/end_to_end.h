#pragma once

// The one header that an end-to-end test includes:
//
//   using Deletes = EndToEnd;
//   BERM_SUITE(Deletes, both_modes());
//
//   TEST_P(Deletes, StopAtTheBudget) {
//     policy("budget: {max_deletes: 1}");
//     write("a");
//     write("b");
//     EXPECT_THAT(run({"rm", "a", "b"}), AllOf(Exits(1), Refuses("budget.max_deletes")));
//     EXPECT_THAT(list(), ElementsAre("b"));
//   }
//
// A test that runs in no mode, such as one of `berm policy`, makes a Sandbox of its own.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/harness/sandbox.h"

namespace berm::test {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

class EndToEnd : public testing::TestWithParam<Variant>, public Sandbox {
 protected:
  EndToEnd();

  // Calls require(). A derived fixture prepares its files in its constructor.
  void SetUp() override;
};

// For SetUp(): skips the test if BERM_TEST_MODE leaves the variant out, and fails it if the kernel cannot run
// it.
void require(const Variant& variant);

// Runs each TEST_P of `suite` once for each of `variants`.
#define BERM_SUITE(suite, variants)         \
  INSTANTIATE_TEST_SUITE_P(                 \
      , suite, testing::ValuesIn(variants), \
      [](const testing::TestParamInfo<Variant>& each) { return variant_name(each.param); })

// Matchers for a Result. A mismatch shows the exit code and both streams.
testing::Matcher<Result> Exits(int code);
testing::Matcher<Result> Succeeds();                             // exits 0 and shows no refusal
testing::Matcher<Result> Fails();                                // exits with anything but 0
testing::Matcher<Result> Prints(const std::string& text);        // somewhere on standard output
testing::Matcher<Result> Says(const std::string& text);          // somewhere on standard error
testing::Matcher<Result> Refuses(const std::string& text = "");  // in a "berm: refused" line
testing::Matcher<Result> Answers(const std::string& answers);    // exactly Result::answers()

}  // namespace berm::test
