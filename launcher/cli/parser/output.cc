#include "launcher/cli/parser/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// What agents set in the environment of the commands that they run.
constexpr const char* kAgentVariables[] = {"AI_AGENT",     "CLAUDECODE", "CODEX_SANDBOX", "CODEX_THREAD_ID",
                                           "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE"};

bool is_set(const char* name) { return !environment_value(name).empty(); }

}  // namespace

void Output::declare(Arguments& arguments) {
  arguments.flag("--json", json_, "Print JSON (the default inside a run)");
  arguments.flag("--text", text_, "Print text");
}

bool Output::json() const {
  if (json_ && text_) throw Error("give either --json or --text, not both");
  if (json_ || text_) return json_;
  if (is_set("BERM_RUN")) return true;
  return isatty(STDOUT_FILENO) == 0 &&
         std::any_of(std::begin(kAgentVariables), std::end(kAgentVariables), is_set);
}

bool Output::colour() const {
  return !json() && isatty(STDOUT_FILENO) != 0 && !is_set("NO_COLOR") && environment_value("TERM") != "dumb";
}

void print_line(std::string_view line) {
  fwrite(line.data(), 1, line.size(), stdout);
  fputc('\n', stdout);
}

}  // namespace berm
