#include "launcher/cli/brief/brief.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>

#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/tool_output/tool_output.h"

namespace berm::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

struct Sample {
  const char* output;
  const char* type;
  const char* location;
  const char* message;
  const char* test = "";
};

constexpr Sample kSamples[] = {
    {"pytest-assert", "AssertionError", "test_calc.py:7", "assert 0.5 == 1\n+  where 0.5", "test_half"},
    {"pytest-exception", "ZeroDivisionError", "calc.py:4", "division by zero", "test_zero"},
    {"pytest-library", "JSONDecodeError", "calc.py:7", "Expecting property name", "test_json"},
    {"pytest-short", "JSONDecodeError", "calc.py:7", "Expecting property name", "test_json"},
    {"pytest-line", "AssertionError", "test_calc.py", "assert 0.5 == 1", "test_calc.py::test_half"},
    {"pytest-collect", "ModuleNotFoundError", "test_broken.py:1", "No module named 'missing_module'",
     "ERROR collecting test_broken.py"},
    {"pytest-syntax", "SyntaxError", "/tmp/demo/test_syntax.py:1", "invalid syntax",
     "ERROR collecting test_syntax.py"},
    {"python-chained", "RuntimeError", "/tmp/demo/chain.py:6",
     "bad settings\nafter JSONDecodeError at /tmp/demo/calc.py:7"},
    {"python-syntax", "SyntaxError", "/tmp/demo/test_syntax.py:1", "invalid syntax"},
    {"python-unittest", "AssertionError", "/tmp/demo/unit.py:5", "1 != 2", "test_a (unit.T.test_a)"},
    {"gcc-error", "CompileError", "bad.c:4", "‘total’ undeclared"},
    {"gcc-template", "CompileError", "sort.cc:5", "no match for ‘operator-’"},
    {"gcc-link", "LinkError", "/tmp/demo/link.c:3", "undefined reference to `f'"},
    {"clang-error", "CompileError", "bad.c:4", "use of undeclared identifier 'total'"},
    {"clang-template", "CompileError", "sort.cc:5", "invalid operands"},
    {"clang-link", "LinkError", "link.c", "undefined reference to `f'"},
    {"gtest", "TestFailure", "sum_test.cc:4", "Expected equality of these values:\n1 + 1\nWhich is: 2",
     "Sum.Adds"},
    {"gtest-throw", "TestFailure", "", "C++ exception with description \"boom\"", "Sum.Throws"},
    {"node-type", "TypeError", "/tmp/demo/app.js:2", "Cannot read properties of undefined"},
    {"node-module", "Error", "/tmp/demo/req.js:1", "Cannot find module 'nope'"},
    {"node-syntax", "SyntaxError", "/tmp/demo/syn.mjs:2", "Unexpected token ';'"},
    {"node-test", "AssertionError", "/tmp/demo/a.test.js:4", "Expected values to be strictly equal:\n2 !== 3",
     "adds"},
    {"node-spec", "AssertionError", "/tmp/demo/a.test.js:4", "Expected values to be strictly equal:\n2 !== 3",
     "adds"},
    {"cargo-build", "CompileError", "src/main.rs:4",
     "[E0308]: mismatched types\nexpected `i32`, found `&str`"},
    {"cargo-test", "TestFailure", "src/main.rs:6", "assertion `left == right` failed\nleft: 2\nright: 3",
     "adds"},
    {"cargo-panic", "Panic", "src/main.rs:3", "called `Option::unwrap()` on a `None` value"},
    {"go-build", "CompileError", "./main.go:4", "undefined: total"},
    {"go-panic", "Panic", "/tmp/demo/go/main.go:4", "runtime error: index out of range [3]"},
    {"go-test", "TestFailure", "main_test.go:8", "got 1, want 2", "TestAt"},
    {"go-test-verbose", "TestFailure", "main_test.go:8", "got 1, want 2", "TestAt"},
    {"go-test-panic", "Panic", "/tmp/demo/go/main.go:4", "runtime error: index out of range [5]",
     "TestPanics"},
};

Digest digest_of(const std::string& output) {
  const Fd log(memfd_create("log", MFD_CLOEXEC));
  EXPECT_TRUE(write_all(log.get(), output));
  return digest_log(log.get(), true);
}

TEST(Findings, NameTheFirstRealErrorOfEachTool) {
  for (const Sample& sample : kSamples) {
    SCOPED_TRACE(sample.output);
    const Finding finding = digest_of(tool_output(sample.output)).finding.value_or(Finding());
    EXPECT_EQ(finding.type, sample.type);
    EXPECT_EQ(finding.location, sample.location);
    EXPECT_THAT(finding.message, testing::StartsWith(sample.message));
    EXPECT_EQ(finding.test, sample.test);
  }
}

TEST(Findings, ALoggedTraceGivesWayToAFailedTest) {
  EXPECT_EQ(digest_of(tool_output("python-chained") + tool_output("gtest")).finding->test, "Sum.Adds");
  EXPECT_EQ(digest_of(tool_output("go-build") + tool_output("gtest")).finding->type, "CompileError");
}

TEST(Findings, TalkOfErrorsIsNoError) {
  const Digest digest = digest_of(
      "12:30:01: error: retrying\na.c:1:1: warning: error: is a word\nError: none\n0 errors\n"
      "main.go:12: starting\n\n  panic: later\nlast");
  EXPECT_FALSE(digest.finding);
  EXPECT_EQ(digest.lines, 8);
  EXPECT_THAT(digest.tail, EndsWith("starting\n  panic: later\nlast"));
}

TEST(Findings, AreFoundAcrossTheWindowsOfALargeLog) {
  std::string output;
  const std::string line = std::string(999, '.') + "\n";
  while (output.size() + line.size() < (4 << 20)) output += line;
  const size_t lines = output.size() / line.size();
  const Digest digest = digest_of(output + tool_output("python-chained") + output + "end\n");
  ASSERT_TRUE(digest.finding);
  EXPECT_EQ(digest.finding->type, "RuntimeError");
  EXPECT_EQ(digest.lines, 2 * lines + split(tool_output("python-chained"), '\n').size());
  EXPECT_THAT(digest.tail, EndsWith("\nend"));
}

TEST(PlainText, HasNoControlSequencesOrOverdrawnText) {
  EXPECT_EQ(plain_text("\x1b[1;31ma\x1b(B\x1b[m \x1b]8;;x\x1b\\b\x1b]8;;\a\r\n10%\r\x1b[K99%\rdone\n\x1b["),
            "a b\ndone\n");
}

TEST(Brief, FitsWhateverTheOutput) {
  RunStatus during;
  const std::string wide = escaped(std::string(3000, '\x01'));
  during.affected_files.assign(500, wide);
  during.denied.assign(20, {.action = Act::kWrite,
                            .subject = wide,
                            .verdict = Outcome::kDenied,
                            .rule = RuleKey::kMaxFiles,
                            .message = wide});
  during.limit_remaining = 7;
  const Capture failed{.exit_code = 1, .log_path = "/tmp/berm-brief-abcdef.log"};

  // Each tool's output, cut and spliced at random.
  std::mt19937 random(7);
  for (int round = 0; round < 600; ++round) {
    std::string output = tool_output(kSamples[round % std::size(kSamples)].output);
    for (int cut = 0; cut < 3 && !output.empty(); ++cut) {
      const std::string fillers[] = {"", "\n", std::string(3000, '"'), "\xff\x1b", ":"};
      output.replace(random() % output.size(), random() % 60, fillers[random() % std::size(fillers)]);
    }
    output.resize(output.size() - random() % (output.size() / 2 + 1));
    const std::string json =
        brief_json(make_brief({wide}, failed, digest_of(output), round % 10 == 0 ? during : RunStatus()));
    ASSERT_LT(json.size(), kMaxBriefBytes) << output;
    ASSERT_THAT(json, HasSubstr("\"log\":\"/tmp/berm-brief-abcdef.log\""));
    ASSERT_THAT(json, testing::Not(HasSubstr("\\u001b")));
  }
}

}  // namespace
}  // namespace berm::test
