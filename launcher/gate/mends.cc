#include "launcher/gate/mends.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "launcher/gate/gauges.h"
#include "policy/allowances/apply.h"
#include "policy/commands/git_command.h"
#include "policy/commands/grammar.h"
#include "policy/commands/reading.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Kind = Allowance::Kind;

Allowance setting(const std::string& key, const std::string& value) {
  return {Kind::kSet, key + "=" + value};
}

// Twice the limit, or what is known to be needed, in whole megabytes.
Allowance raised_size(RuleKey key, uint64_t limit, uint64_t needed = 0) {
  constexpr uint64_t kMegabyte = 1'000'000;
  return setting(name_for(key),
                 std::to_string((std::max(2 * limit, needed) + kMegabyte - 1) / kMegabyte) + "MB");
}

uint64_t size_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? static_cast<uint64_t>(status.st_size) : 0;
}

// A program and its arguments, taken as paths.
class Operands {
 public:
  Operands(ProcessTable& processes, pid_t pid)
      : program_(processes.program_of(pid)), directory_(read_link(proc_path(pid, "cwd")).value_or("/")) {}

  const std::string& directory() const { return directory_; }
  std::string_view program() const { return program_ ? name_of(program_->file) : ""; }

  std::optional<GitCommand> git() const {
    return program_ ? parse_git_command(program_->file, program_->argv) : std::nullopt;
  }

  std::span<const std::string> words() const {
    return program_ && !program_->argv.empty() ? std::span(program_->argv).subspan(1)
                                               : std::span<const std::string>();
  }

  // With a last symlink left as it is.
  std::string path_of(const std::string& word) const {
    const std::string path = word.starts_with('/') ? word : join_path(directory_, word);
    const std::string_view name = name_of(path);
    if (name.empty() || name == "." || name == "..") return real_path(path);
    return join_path(real_path(parent_of(path)), name);
  }

  // The first that `test` takes, or "".
  template <typename Test>
  std::string find(Test test) const {
    constexpr size_t kMostLookedAt = 64;
    for (const std::string& word : words().first(std::min(words().size(), kMostLookedAt))) {
      // As in --directory=PATH.
      const size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
      const std::string operand = equals == std::string::npos ? word : word.substr(equals + 1);
      if (operand.empty() || operand.starts_with('-')) continue;
      if (std::string path = path_of(operand); test(path)) return path;
    }
    return "";
  }

  // A shell opens nothing that it was not told to. A script among the arguments counts by its text.
  bool mention(std::string_view path) const {
    return !program_ || is_shell(name_of(program_->file)) ||
           std::any_of(
               words().begin(), words().end(),
               [&](const std::string& word) { return word.find(name_of(path)) != std::string::npos; }) ||
           !find([&](const std::string& operand) { return real_path(operand) == path; }).empty();
  }

 private:
  std::shared_ptr<const Program> program_;
  std::string directory_;
};

// To open one of these for writing would open the user's start-up files, or other projects.
bool is_too_wide(const Policy& policy, std::string_view directory) {
  const std::string home = real_path(environment_value("HOME"));
  return is_within(home, directory) || is_within(policy.workspace, directory) ||
         directory == join_path(home, ".config") || directory == join_path(home, ".local");
}

// Whether a new file's name would be another the next time.
bool is_throwaway(const Image& image, std::string_view name, const Operands& operands) {
  if (name_matches(image, kTempRoot, name) || name.starts_with("_tmp_")) return true;
  // mkstemp's six letters after the program's name, as in `sedX3kq9Z`; or those or a process id after the
  // real name.
  constexpr size_t kLetters = 6;
  if (name.size() > kLetters && name.substr(0, name.size() - kLetters) == operands.program()) return true;
  const std::string_view tail = name.substr(name.find_last_of(".-_") + 1);
  const auto has = [&](int (*test)(int)) {
    return std::any_of(tail.begin(), tail.end(), [test](unsigned char c) { return test(c) != 0; });
  };
  return tail.size() < name.size() && tail.size() >= 5 && (has(isdigit) || (has(isupper) && has(islower)));
}

// Whether the kernel would refuse it to the user too.
bool is_beyond_user(const Action& action, const Target& end) {
  const bool in_place = action.op == Op::kRead || action.op == Op::kWrite;
  if (!in_place && (action.op == Op::kMetadata || action.op == Op::kExec)) return false;
  const std::string path(in_place || action.makes == FileKind::kAnonymous ? end.path : parent_of(end.path));
  return faccessat(AT_FDCWD, path.c_str(), action.op == Op::kRead ? R_OK : W_OK, AT_EACCESS) != 0 &&
         (errno == EACCES || errno == EROFS || errno == EPERM);
}

bool adds_work_tree(const Operands& operands) {
  const auto git = operands.git();
  return git && git->subcommand == "worktree" && !git->arguments.empty() && git->arguments[0] == "add";
}

// git changes many files of a repository at once, under names that nobody could list beforehand.
std::string repository_around(std::string_view path, std::string_view subcommand) {
  const auto has = [](std::string_view directory, const char* name) {
    return access(join_path(directory, name).c_str(), F_OK) == 0;
  };
  const bool keeps_work_tree =
      is_among(subcommand, "add|commit|fetch|push|receive-pack|branch|tag|remote|gc|config");
  for (std::string_view at = parent_of(path); at.size() > 1; at = parent_of(at)) {
    if (has(at, "HEAD") && has(at, "objects"))
      return std::string(name_of(at) == ".git" && !keeps_work_tree ? parent_of(at) : at);
  }
  return "";
}

// Whether the path is read-only as the whole home or system is, and not by a rule about it.
bool is_merely_outside(const Policy& policy, const Target& end) {
  const auto& rules = policy.filesystem.rules;
  if (end.match.path_class != PathClass::kReadOnly || end.match.rule >= rules.size()) return false;
  const PathRule& rule = rules[end.match.rule];
  return rule.origin.preset && rule.glob.empty() &&
         is_within(real_path(environment_value("HOME")), rule.base);
}

// The directory whose files the job goes on to change: the tree of `rm -r`, the destination of `cp` or `tar`,
// or the place where a build runs. "" if there is no sign of more than this one file.
std::string directory_of_job(const PathRules& rules, const Action& action, std::string_view path,
                             const Operands& operands) {
  const auto encloses = [&](const std::string& directory) {
    return directory != path && is_within(path, directory) && !is_too_wide(rules.policy, directory) &&
           !is_changeable(match_path(rules.image, directory).path_class);
  };
  std::string named = operands.find(encloses);
  if (action.op == Op::kDelete || action.op == Op::kMetadata) return named;
  if (named.empty())
    return !operands.mention(path) && encloses(operands.directory()) ? operands.directory() : "";
  const bool has_other_source = !operands
                                     .find([&](const std::string& operand) {
                                       return operand != named && name_of(operand) != name_of(path) &&
                                              access(operand.c_str(), F_OK) == 0;
                                     })
                                     .empty();
  return has_other_source || parent_of(path) != named || !operands.mention(path) ? named : "";
}

// What must be opened for the job to go through, which is often more than the path that it met first.
std::string path_to_open(const PathRules& rules, const Action& action, const Target& end,
                         const Operands& operands) {
  std::string path(end.path);
  if (const auto git = operands.git(); git && is_merely_outside(rules.policy, end)) {
    std::string repository = repository_around(path, git->subcommand);
    if (!repository.empty() && !is_too_wide(rules.policy, repository)) return repository;
  }
  // Around a hidden file lie other secrets, and a rule about one file was written for a reason.
  const bool may_widen =
      is_merely_outside(rules.policy, end) || action.op == Op::kDelete || action.op == Op::kMetadata;
  if (std::string directory = may_widen ? directory_of_job(rules, action, path, operands) : "";
      !directory.empty())
    return directory;
  if (end.exists() || operands.mention(path)) return path;
  if (main_file_of(path) != path) return std::string(main_file_of(path));
  return is_throwaway(rules.image, name_of(path), operands) ? std::string(parent_of(path)) : path;
}

// Whether the program only tries if it can write there.
bool is_trial_write(const Image& image, const Target& end, const Operands& operands) {
  if (end.exists() || operands.mention(end.path)) return false;
  // These refresh the index if they can.
  if (const auto git = operands.git(); git && name_of(end.path) == "index.lock")
    return is_among(git->subcommand, "status|diff|describe");
  return main_file_of(end.path) == end.path && is_throwaway(image, name_of(end.path), operands) &&
         operands.find([&](const std::string& each) { return is_within(each, parent_of(end.path)); }).empty();
}

void complete_write(Refusal& refusal, const PathRules& rules, const Action& action, const Target& end,
                    const Operands& operands) {
  const Policy& policy = rules.policy;
  if (policy.quiet && is_trial_write(rules.image, end, operands)) refusal.probe = Probe::kOptional;
  const std::string path = path_to_open(rules, action, end, operands);
  if (is_too_wide(policy, path)) {
    if (!end.exists() && path == parent_of(end.path))
      refusal.advice = "To change a file there, write to it directly and not through a temporary file.";
    return;
  }
  refusal.mend = {Kind::kWrite, path};
  if (policy.outside.ask_worktrees && action.op == Op::kCreate && action.makes == FileKind::kDirectory &&
      path == end.path && is_merely_outside(policy, end) && adds_work_tree(operands)) {
    refusal.reason = "a work tree outside the workspace needs a person's approval (outside.worktrees).";
    refusal.advice = "One inside the workspace needs none.";
    refusal.ask = true;
  }
}

void complete_path(Refusal& refusal, const PathRules& rules, const Action& action, bool on_destination,
                   const Operands& operands) {
  const Target& end = on_destination ? action.destination : action.target;
  const bool quiet = rules.policy.quiet;
  if ((end.match.flags & (kRuleLocked | kRuleDevice)) != 0) return;
  if (is_beyond_user(action, end)) {
    refusal.advice = "The system would refuse it without berm too.";
    if (quiet) refusal.probe = Probe::kHarmless;
    return;
  }
  if (action.op == Op::kRead || action.op == Op::kExec) {
    refusal.mend = {Kind::kRead, std::string(end.path)};
    if (quiet && action.op == Op::kRead && !operands.mention(end.path)) refusal.probe = Probe::kOptional;
    return;
  }
  // git and package managers try a link first, and copy when told that the two lie on different file systems.
  if (quiet && action.op == Op::kLink && !on_destination && end.match.path_class == PathClass::kReadOnly) {
    refusal.error = EXDEV;
    refusal.advice = "Copy it instead.";
    refusal.probe = Probe::kOptional;
    return;
  }
  // A debugger falls back on ptrace, a browser tunes its children and files crash reports if it can, and gpg
  // puts its sockets in its own directory if not among the session's.
  const bool is_of_process =
      end.path.starts_with("/proc/") && isdigit(static_cast<unsigned char>(end.path[6])) != 0;
  const std::string session = environment_value("XDG_RUNTIME_DIR");
  const bool is_spare_directory = action.op == Op::kCreate && action.makes == FileKind::kDirectory &&
                                  (end.match.path_class == PathClass::kDeny ||
                                   (session.starts_with('/') && is_within(end.path, session)));
  if (quiet && (is_of_process || is_spare_directory) && !operands.mention(end.path))
    refusal.probe = Probe::kOptional;
  struct stat status {};
  const bool is_disk = end.kind == FileKind::kSpecial && stat(std::string(end.path).c_str(), &status) == 0 &&
                       S_ISBLK(status.st_mode);
  // With no rule, read-only stands for a symlink in the place of a protected directory.
  const bool leads_around = end.match.path_class == PathClass::kReadOnly && end.match.rule == kNoRule;
  if (!is_disk && !leads_around && !is_within(end.path, "/proc") && !is_within(end.path, "/sys"))
    complete_write(refusal, rules, action, end, operands);
}

// No number of files mends the loss of a history, so it is let go one repository at a time.
// The workspace's own repository cannot be removed whole, since its config and hooks stay guarded.
std::optional<Allowance> object_store_in(const Policy& policy, const Action& action,
                                         const Operands& operands) {
  constexpr std::string_view kStore = "/objects/";
  const std::string_view path =
      (action.target.stake == Stake::kHistory ? action.target : action.destination).path;
  const size_t at = path.rfind(kStore);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string own = join_path(policy.workspace, ".git");
  const auto holds_own = [&](const std::string& operand) { return is_within(own, operand); };
  if (is_within(path, own) && !operands.find(holds_own).empty()) return std::nullopt;
  return Allowance{Kind::kUnasked, std::string(path.substr(0, at + kStore.size() - 1))};
}

uint64_t files_beneath(const std::string& root, uint64_t most) {
  uint64_t files = 0;
  for (std::vector<std::string> left = {root}; !left.empty() && files < most;) {
    const std::string directory = std::move(left.back());
    left.pop_back();
    for (const DirectoryEntry& entry : list_directory(directory).value_or(std::vector<DirectoryEntry>())) {
      if (entry.type == DT_DIR) left.push_back(join_path(directory, entry.name));
      files += entry.type == DT_DIR ? 0 : 1;
    }
  }
  return files;
}

// The tree that a program is removing when no operand leads to it, as in a script's `rmtree("data")`, or
// after rsync has changed its directory: the highest that its arguments name.
std::string tree_around(std::string_view path, const Policy& policy, const Operands& operands) {
  std::string_view tree = parent_of(path);
  for (std::string_view above = tree; !is_too_wide(policy, above); above = parent_of(above)) {
    if (operands.mention(above)) tree = above;
  }
  return is_too_wide(policy, tree) ? "" : std::string(tree);
}

uint64_t configured_limit(const Policy& policy, Budget budget) {
  const Limits& limits = policy.limits;
  const uint64_t all[kBudgetCount] = {
      limits.max_files,       limits.max_files_per_process, limits.max_files_per_command,
      limits.max_deletes,     limits.max_at_risk,           limits.max_writes,
      policy.budget.max_depth};
  return all[static_cast<unsigned>(budget)];
}

// The plain number that an allowance sets this budget to.
std::optional<uint64_t> number_for(const Allowance& allowance, Budget budget) {
  const std::string start = name_for(key_of(budget)) + std::string("=");
  if (allowance.kind != Kind::kSet || !allowance.value.starts_with(start)) return std::nullopt;
  const char* const end = allowance.value.data() + allowance.value.size();
  uint32_t number = 0;
  const auto [rest, error] = std::from_chars(allowance.value.data() + start.size(), end, number);
  return error == std::errc() && rest == end ? std::optional<uint64_t>(number) : std::nullopt;
}

}  // namespace

uint64_t budget_limit(const Policy& policy, Budget budget) {
  uint64_t limit = configured_limit(policy, budget);
  for (const Allowance& allowance : policy.allowances)
    limit = std::max(limit, number_for(allowance, budget).value_or(0));
  return limit;
}

bool reaches_live_run(const Policy& policy, const Allowance& allowance) {
  const RuleKey key = rule_named(std::string_view(allowance.value).substr(0, allowance.value.find('=')));
  if (section_of(key) == RuleSection::kWatchdog) return allowance.value.ends_with("=none");
  if (key == RuleKey::kHttpAllow) return allowance.value.find('*') == std::string::npos;
  const std::optional<Budget> budget = budget_of(key);
  return budget && number_for(allowance, *budget) == budget_limit(policy, *budget);
}

std::optional<Allowance> lasting_mend(const Policy& policy, const Refusal& refusal) {
  if (!refusal.mend || refusal.firm) return std::nullopt;
  const std::optional<Budget> budget = budget_of(refusal.rule);
  if (!budget || !refusal.mend->is_grant()) return refusal.mend;
  return setting(name_for(refusal.rule),
                 std::to_string(budget_limit(policy, *budget) + std::stoull(refusal.mend->value)));
}

std::optional<Allowance> mend_by_rule(const Policy& policy, const Event& event, RuleKey rule) {
  if (section_of(rule) == RuleSection::kWatchdog) return setting(name_for(rule), "none");
  if (section_of(rule) == RuleSection::kRate) return setting("rate.on_exceed", "delay");
  switch (rule) {
    case RuleKey::kExisting:
      return setting(name_for(rule), "change");
    case RuleKey::kUndoMaxSize:
      return raised_size(rule, policy.undo.max_size,
                         policy.undo.max_size + std::max(size_of(event.path), size_of(event.target)));
    case RuleKey::kMemory:
      return raised_size(rule, policy.resources.memory);
    case RuleKey::kProcesses:
      return setting(name_for(rule), std::to_string(2 * policy.resources.processes));
    case RuleKey::kApprovalAsk:
      return Allowance{Kind::kUnasked, event.target.empty()
                                           ? (event.action == Act::kExec ? real_path(event.path) : event.path)
                                           : event.target};
    default:
      return std::nullopt;
  }
}

bool is_lifted(const Policy& policy, const Refusal& refusal) {
  if (!refusal.mend) return false;
  const Allowance& mend = *refusal.mend;
  return std::any_of(policy.allowances.begin(), policy.allowances.end(), [&](const Allowance& allowance) {
    if (allowance.kind != mend.kind) return false;
    if (mend.kind == Kind::kUnasked) return is_within(mend.value, allowance.value);
    return mend.kind == Kind::kSet && allowance == mend && reaches_live_run(policy, mend);
  });
}

void Mender::complete(Refusal& refusal, const PathRules& rules, const Action& action, const Verdict& verdict,
                      const Caller& caller) {
  if (verdict.reason == Reason::kPath) {
    complete_path(refusal, rules, action, verdict.on_destination, Operands(processes_, caller.pid));
  } else if (verdict.reason == Reason::kHistory) {
    refusal.mend = object_store_in(rules.policy, action, Operands(processes_, caller.pid));
  } else if (verdict.reason == Reason::kFileSize) {
    refusal.mend = raised_size(refusal.rule, rules.policy.limits.max_file_size, action.length);
  } else if (refusal.mend && refusal.mend->kind == Kind::kFiles) {
    const uint64_t unforeseen = std::stoull(refusal.mend->value);
    refusal.mend->value = std::to_string(std::max(unforeseen, foreseen_files(rules.policy, action, caller)));
    // Room for another 2,000 new files must not be room for as many deletes.
    const bool is_loss = action.op == Op::kDelete || refusal.rule == RuleKey::kMaxDeletes ||
                         refusal.rule == RuleKey::kMaxAtRisk;
    if (!is_loss && rules.policy.limits.max_at_risk != kUnlimited) refusal.mend->kind = Kind::kChanges;
  }
}

// What is left of a list of files, or of the trees that are being deleted or moved. It is worked out once for
// a process, which may go on to be refused thousands of times.
uint64_t Mender::foreseen_files(const Policy& policy, const Action& action, const Caller& caller) {
  constexpr uint64_t kMost = 100'000;
  std::unique_lock lock(mutex_);
  if (sized_process_ == caller.process->id) return sized_files_;
  lock.unlock();
  Relay::about_to_block();
  const Operands operands(processes_, caller.pid);
  uint64_t files = operands.words().size();
  const bool removes = action.op == Op::kDelete || action.op == Op::kRename;
  bool is_named = false;
  for (const std::string& word : operands.words()) {
    if (!removes || files >= kMost || word.empty() || word.starts_with('-')) continue;
    const std::string tree = operands.path_of(word);
    is_named = is_named || is_within(action.target.path, tree);
    // The last operand of a move is where it goes.
    if (action.op == Op::kDelete || &word != &operands.words().back())
      files += files_beneath(tree, kMost - files);
  }
  if (action.op == Op::kDelete && !is_named)
    files += files_beneath(tree_around(action.target.path, policy, operands), kMost);
  lock.lock();
  sized_process_ = caller.process->id;
  return sized_files_ = files;
}

}  // namespace berm
