#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class ResultMatcher {
 public:
  using is_gtest_matcher = void;

  ResultMatcher(std::string description, std::function<bool(const Result&)> holds)
      : description_(std::move(description)), holds_(std::move(holds)) {}

  bool MatchAndExplain(const Result& result, std::ostream*) const { return holds_(result); }
  void DescribeTo(std::ostream* stream) const { *stream << description_; }
  void DescribeNegationTo(std::ostream* stream) const { *stream << "not (" << description_ << ")"; }

 private:
  std::string description_;
  std::function<bool(const Result&)> holds_;
};

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

EndToEnd::EndToEnd() : Sandbox(GetParam()) {}

void EndToEnd::SetUp() { require(variant()); }

void require(const Variant& variant) {
  if (const std::string reason = reason_to_skip(variant); !reason.empty()) GTEST_SKIP() << reason;
  if (variant.mode == Mode::kPreload) return;
  if (const std::string obstacle = obstacle_to_sealing(); !obstacle.empty()) {
    FAIL() << "sealed mode cannot be tested: " << obstacle << ". BERM_TEST_MODE=preload runs the rest.";
  }
}

testing::Matcher<Result> Exits(int code) {
  return ResultMatcher("exits " + std::to_string(code), [=](const Result& r) { return r.exit_code == code; });
}

testing::Matcher<Result> Succeeds() {
  return ResultMatcher("exits 0 with no refusal",
                       [](const Result& r) { return r.exit_code == 0 && !contains(r.err, "berm: refused"); });
}

testing::Matcher<Result> Fails() {
  return ResultMatcher("fails", [](const Result& r) { return r.exit_code > 0; });
}

testing::Matcher<Result> Prints(const std::string& text) {
  return ResultMatcher("prints \"" + text + "\"", [=](const Result& r) { return contains(r.out, text); });
}

testing::Matcher<Result> Says(const std::string& text) {
  return ResultMatcher("says \"" + text + "\"", [=](const Result& r) { return contains(r.err, text); });
}

testing::Matcher<Result> Refuses(const std::string& text) {
  return ResultMatcher("shows a refusal with \"" + text + "\"", [=](const Result& r) {
    const Words lines = r.refusals();
    return std::any_of(lines.begin(), lines.end(), [&](const auto& line) { return contains(line, text); });
  });
}

testing::Matcher<Result> Answers(const std::string& answers) {
  return ResultMatcher("answers \"" + answers + "\"",
                       [=](const Result& r) { return r.answers() == answers; });
}

}  // namespace berm::test
