#include "launcher/guards/price/removal_foresight.h"

#include <dirent.h>
#include <sys/stat.h>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/arguments.h"
#include "policy/commands/grammar.h"
#include "policy/engine/open_flags.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

Removal removal_of(std::span<const std::string> argv, const std::string& directory) {
  const ParsedArguments parsed = parse_program_arguments("rm", argv.subspan(argv.empty() ? 0 : 1));
  Removal removal{.is_recursive = parsed.has("recursive"),
                  .is_interactive = parsed.has("i") || parsed.has("I") || parsed.has("interactive")};
  for (const ParsedArguments::Operand& operand : parsed.operands) {
    if (operand.text.empty()) continue;
    const std::string path =
        operand.text[0] == '/' ? std::string(operand.text) : join_path(directory, operand.text);
    // rm refuses these two, and follows a last symlink only if a slash comes after it.
    if (is_among(name_of(std::string_view(path).substr(0, path.find_last_not_of('/') + 1)), ".|..")) continue;
    removal.paths.push_back(path.ends_with('/') ? real_path(path) : in_real_directory(path));
  }
  return removal;
}

// The delete that is `under_way` has its charge in the ledger already.
Reason RemovalForesight::budget_passed_by(const Removal& removal, std::string_view under_way) {
  constexpr size_t kLongestWalk = 200'000;
  const Image& image = gate_.rules().image;
  Ledger& ledger = gate_.ledger();
  uint64_t files = ledger.files.value(ledger.epoch());
  uint64_t deletes = ledger.deletes.value(ledger.epoch());
  uint64_t at_risk = ledger.at_risk.value(ledger.epoch());
  std::map<std::string, FileKind> left;
  for (const std::string& path : removal.paths) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) left[path] = kind_of(status.st_mode);
  }
  // In order, so that a path which is named twice, or lies in another, is met once.
  for (size_t walked = 0; !left.empty() && walked < kLongestWalk; ++walked) {
    const auto next = left.extract(left.begin());
    const std::string& path = next.key();
    const bool is_directory = next.mapped() == FileKind::kDirectory;
    if (is_directory ? !removal.is_recursive : path == under_way || ledger.find_path(path) != nullptr)
      continue;
    Action action{.op = Op::kDelete, .target = {.path = path, .kind = next.mapped()}};
    classify(image, action);
    appraiser_.appraise(action);
    if (!is_counted(action.target.match.path_class)) continue;
    if (is_directory) {
      Relay::about_to_block();
      for (const DirectoryEntry& entry : list_directory(path).value_or(std::vector<DirectoryEntry>()))
        left[join_path(path, entry.name)] = kind_of(DTTOIF(entry.type));
    } else if (!action.exempt) {
      const Limits& limits = image.limits;
      at_risk += next.mapped() == FileKind::kFile && action.target.stake != Stake::kHeld ? 1 : 0;
      if (++deletes > ledger.with_grants(Budget::kDeletes, limits.max_deletes)) return Reason::kMaxDeletes;
      if (at_risk > ledger.with_grants(Budget::kAtRisk, limits.max_at_risk)) return Reason::kMaxAtRisk;
      if (++files > ledger.with_grants(Budget::kFiles, limits.max_files)) return Reason::kMaxFiles;
    }
  }
  return Reason::kAllowed;
}

std::optional<Refusal> RemovalForesight::review(Change& change) {
  constexpr size_t kMostRemembered = 64;
  const Action& action = change.action;
  const ProcessFacts& process = *change.caller.process;
  if (action.op != Op::kDelete || process.name != "rm" || !is_counted(action.target.match.path_class) ||
      action.exempt || action.waived) {
    return std::nullopt;
  }
  std::unique_lock lock(mutex_);
  if (!foreseen_.contains(process.id)) {
    lock.unlock();
    const auto program = processes_.program_of(change.caller.pid);
    const Removal removal = program ? removal_of(program->argv, directory_of(change.caller.pid)) : Removal();
    const Reason reason =
        removal.is_interactive ? Reason::kAllowed : budget_passed_by(removal, action.target.path);
    lock.lock();
    if (foreseen_.size() >= kMostRemembered) foreseen_.erase(foreseen_.begin());
    foreseen_[process.id] = reason;
  }
  const Verdict verdict{.reason = foreseen_[process.id], .foreseen = true};
  lock.unlock();
  if (verdict.allowed()) return std::nullopt;
  return gate_.refusal_of(action, verdict, change.caller);
}

}  // namespace berm
