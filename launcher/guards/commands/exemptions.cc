#include "launcher/guards/commands/exemptions.h"

#include <algorithm>

#include "launcher/guards/commands/programs.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A program is not itself if the run chose code for the loader to put in it.
bool loads_foreign_code(const Exec& exec, const Image& image) {
  for (const std::string& entry : exec.environment.entries()) {
    if (!entry.starts_with("LD_PRELOAD=") && !entry.starts_with("LD_AUDIT=")) continue;
    std::string list = entry.substr(entry.find('=') + 1);
    std::replace(list.begin(), list.end(), ' ', ':');
    for (const std::string& library : split(list, ':')) {
      if (library.find('/') != std::string::npos && !is_beyond_reach(image, library)) return true;
    }
  }
  return false;
}

}  // namespace

Exemptions::Exemptions(const Rulebook& rulebook, ProcessTable& processes)
    : rulebook_(rulebook), processes_(processes) {
  for (const Rule& rule : rulebook.current().policy.budget.exempt) {
    only_git_ &= patterns_.emplace_back(rule.text, CommandPattern::Purpose::kPermits).program_name() == "git";
  }
}

bool Exemptions::is_named(const Exec& exec, const Image& image) const {
  const Invocation invocation = invocation_of(exec);
  for (const Reading& reading : readings_of(invocation)) {
    Candidate candidate(reading, invocation);
    // A link's name proves nothing unless the run cannot have made the link.
    const auto matches = [&](const CommandPattern& pattern) {
      const std::bitset<2> names = pattern.match(candidate);
      if (names.none() || !is_beyond_reach(image, reading.real_path)) return false;
      return names[Candidate::kRealName] || is_beyond_reach(image, parent_of(reading.path));
    };
    if (std::any_of(patterns_.begin(), patterns_.end(), matches)) return true;
  }
  return false;
}

std::optional<Refusal> Exemptions::review(Exec& exec) {
  const auto git = parse_git_command(exec.real_path, exec.argv);
  if (!git && only_git_) return std::nullopt;
  const auto& [policy, image] = rulebook_.current();
  // A checkout may as well throw edits away as change the branch, which only the evidence shows.
  const bool is_judged = git && policy.budget.free_git && is_among(git->subcommand, "checkout|switch");
  bool exempt = exec.complete && !patterns_.empty() && !is_judged && is_named(exec, image);
  // git does part of its work in further gits. A hook or an editor has another program in between.
  if (!exempt && git && !patterns_.empty()) exempt = processes_.marks_through_fork(exec.caller.pid).exempt;
  if ((exempt || git) && is_beyond_reach(image, exec.real_path) && !loads_foreign_code(exec, image)) {
    exec.marks.exempt = exempt;
    exec.marks.git = git.has_value();
  }
  return std::nullopt;
}

}  // namespace berm
