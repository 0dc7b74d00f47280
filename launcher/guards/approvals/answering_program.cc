#include "launcher/guards/approvals/answering_program.h"

#include <sys/stat.h>

#include "launcher/guards/approvals/wire.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/commands/programs.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr int kMostLinks = 40;

Answer failure(const std::string& what) {
  return {.via = "approval.command", .cause = "approval.command " + what + ", which means no."};
}

}  // namespace

void lock_answering_program(Policy& policy) {
  std::vector<std::string>& argv = policy.approval.command;
  if (argv.empty()) return;
  const CompiledImage before(policy);
  for (std::string& word : argv) {
    struct stat status {};
    const bool is_file = word.starts_with('/') && stat(word.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    if (!is_file && &word != argv.data()) continue;
    word = in_real_directory(word);
    // The last name is kept, since programs go by it, so each link on the way must stay as it is too.
    std::string file = word;
    for (int hop = 0; hop < kMostLinks; ++hop) {
      // A locked rule outranks a deny, and must not open a hidden file for reading.
      const PathClass path_class = std::min(match_path(before.get(), file).path_class, PathClass::kReadOnly);
      policy.filesystem.rules.push_back({.path_class = path_class,
                                         .base = file,
                                         .flags = kRuleLocked,
                                         .text = file,
                                         .origin = {.file = "berm"}});
      const auto next = read_link(file);
      if (!next) break;
      file = in_real_directory(next->starts_with('/') ? *next : join_path(parent_of(file), *next));
    }
  }
}

AnsweringProgram::AnsweringProgram(const std::vector<std::string>& argv, const Request& request,
                                   const Image& image)
    : request_(request) {
  std::vector<std::string> environment = {"PATH=" + join(trusted_search_path(image), ":")};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("PATH=")) environment.emplace_back(*entry);
  }
  try {
    helper_.emplace(argv, Helper::Options{.input = request_json(request) + "\n", .environment = environment});
  } catch (const Error&) {
    // poll() reports it.
  }
}

std::optional<Answer> AnsweringProgram::poll() {
  const std::optional<int> code = helper_ ? helper_->wait(0) : 127;
  if (!code) return std::nullopt;
  if (*code == 126 || *code == 127) return failure("could not be run");
  if (*code > 128) return failure("was killed by signal " + std::to_string(*code - 128));
  try {
    Answer answer = answer_from_output(helper_->output());
    answer.outcome = *code == 0 ? Outcome::kApproved : Outcome::kRejected;
    answer.via = "approval.command";
    if (answer.by.empty()) answer.by = answer.via;
    if (const std::string problem = check_answer(request_, answer); !problem.empty()) throw Error(problem);
    return answer;
  } catch (const Error& error) {
    return failure("gave an answer that cannot be used (" + std::string(error.what()) + ")");
  }
}

}  // namespace berm
