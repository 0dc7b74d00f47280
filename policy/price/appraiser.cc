#include "policy/price/appraiser.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "policy/engine/decide.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool has_content(const Target& end) { return end.kind == FileKind::kFile || end.kind == FileKind::kSymlink; }

bool is_born_since(std::string_view path, uint64_t unix_time) {
  struct statx status {};
  return statx(AT_FDCWD, std::string(path).c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
         (status.stx_mask & STATX_BTIME) != 0 &&
         status.stx_btime.tv_sec * kSecond + status.stx_btime.tv_nsec >= unix_time;
}

}  // namespace

Appraiser::Appraiser(const Policy& policy, Ledger& ledger, uint64_t started_ns,
                     std::function<void()> before_slow_work)
    : policy_(policy),
      ledger_(ledger),
      started_ns_(started_ns),
      before_slow_work_(std::move(before_slow_work)),
      counts_risk_(policy.limits.max_at_risk != kUnlimited),
      repositories_(policy.workspace),
      directories_(policy, repositories_, [this](Repository& repository) { return speaks(repository); }) {}

bool Appraiser::has_a_say() const {
  const auto is_guess = [](const PathRule& rule) { return (rule.flags & kRuleUnlessTracked) != 0; };
  return counts_risk_ || policy_.budget.free_git || policy_.filesystem.gitignored != PathClass::kGuarded ||
         std::ranges::any_of(policy_.filesystem.rules, is_guess);
}

Ground Appraiser::appraise(Action& action) {
  Target& target = action.target;
  Target& destination = action.destination;
  target.stake = destination.stake = Stake::kAtRisk;
  directories_.before_change(action);
  const Ground ground = reclass(action, target, action.op == Op::kCreate ? action.makes : target.kind);
  if (has_destination(action.op))
    reclass(action, destination, action.op == Op::kExchange ? destination.kind : target.kind);

  if (action.exempt) return ground;
  const bool judges_git = action.by_git && policy_.budget.free_git;
  action.exempt = judges_git ? is_free_for_git(action)
                             : action.op == Op::kDelete && (is_by_product(target) || is_spare_copy(target));
  if (action.exempt || !counts_risk_ || action.op == Op::kMetadata) return ground;
  if (!has_destination(action.op) || !is_counted(destination.match.path_class)) {
    weigh(target);
  } else if (action.op == Op::kRename) {
    weigh(destination);
  }
  return ground;
}

void Appraiser::weigh(Target& end) {
  if (end.match.path_class == PathClass::kGuarded && has_content(end) && end.stake == Stake::kAtRisk &&
      !is_own_work(ledger_, end.path) && is_held(std::string(end.path))) {
    end.stake = Stake::kHeld;
  }
}

Ground Appraiser::reclass(const Action& action, Target& end, FileKind kind) {
  if (end.kind == FileKind::kAnonymous) return Ground::kNone;
  if (const auto& first = repositories_.first()) first->at_first().before_change(end.path);
  const Ground guess = check_guess(end);
  if (const std::string_view directory = git_directory_of(end.path); !directory.empty())
    return reclass_in_git_directory(action, end, directory);
  const PathClass ignored_class = policy_.filesystem.gitignored;
  if (ignored_class == PathClass::kGuarded) return guess;
  if (const auto repository = name_of(end.path) == ".gitignore" ? repositories_.around(end.path) : nullptr)
    repository->before_change(end.path);
  if (end.match.path_class != PathClass::kGuarded) return guess;

  const bool is_directory = kind == FileKind::kDirectory;
  if (const Directories::Kind around = directories_.kind_of(end.path, is_directory);
      around.ground != Ground::kNone && !is_singled_out(end)) {
    end.match.path_class = around.path_class;
    return around.ground;
  }
  if (!is_ignored(end.path, is_directory)) return guess;
  const auto names_it = [&](const Rule& rule) { return glob_matches(rule.text, name_of(end.path)); };
  const bool is_output = ignored_class == PathClass::kLenient && !is_directory &&
                         std::ranges::any_of(policy_.filesystem.output_files, names_it);
  end.match.path_class = is_output ? PathClass::kUncounted : ignored_class;
  return is_output ? Ground::kOutputFile : Ground::kIgnored;
}

// `allow: [out]` asks for more care than a tool's directory gets.
bool Appraiser::is_singled_out(const Target& end) {
  const auto& rules = policy_.filesystem.rules;
  if (end.match.rule >= rules.size()) return true;  // granted during the run
  const PathRule& rule = rules[end.match.rule];
  return !rule.glob.empty() || directories_.kind_of(rule.base, true).ground != Ground::kNone;
}

Ground Appraiser::check_guess(Target& end) {
  if ((end.match.flags & kRuleUnlessTracked) == 0) return Ground::kNone;
  const PathRule& rule = policy_.filesystem.rules[end.match.rule];
  std::string_view directory = rule.glob.empty() ? rule.base : end.path;
  while (!rule.glob.empty() && directory.size() > 1 && name_of(directory) != name_of(rule.glob))
    directory = parent_of(directory);
  if (!directories_.is_tracked(directory)) return Ground::kNone;
  end.match.path_class = PathClass::kGuarded;
  return Ground::kTracked;
}

// A repository above the workspace that tracks nothing in it, such as one of dotfiles that ignores `*`, would
// lift every budget.
bool Appraiser::speaks(Repository& repository) const {
  const std::string& top = repository.layout().work_tree;
  return top == policy_.workspace || !is_within(policy_.workspace, top) ||
         repository.at_first().tracks(policy_.workspace);
}

// Where an ignored file costs nothing to lose, only the rules that the workspace started with are believed.
bool Appraiser::is_ignored(std::string_view path, bool is_directory) {
  const bool lenient = policy_.filesystem.gitignored == PathClass::kLenient;
  const auto repository = lenient ? repositories_.around(path) : repositories_.first();
  if (!repository) return false;
  const bool ignored = repository->at_first().ignores(path, is_directory) ||
                       (lenient && repository->ignores_since(path, is_directory));
  return ignored && speaks(*repository);
}

std::string_view Appraiser::git_directory_of(std::string_view path) const {
  if (const auto& first = repositories_.first(); first && is_within(path, first->layout().common_dir))
    return first->layout().common_dir;
  constexpr std::string_view kName = "/.git/";
  const size_t at = path.find(kName, is_within(path, policy_.workspace) ? policy_.workspace.size() : 0);
  return at == std::string_view::npos ? "" : path.substr(0, at + kName.size() - 1);
}

Ground Appraiser::reclass_in_git_directory(const Action& action, Target& end, std::string_view directory) {
  PathClass& path_class = end.match.path_class;
  const bool by_preset = path_class == PathClass::kUncounted && (end.match.flags & kRuleGit) != 0;
  if ((!is_counted(path_class) && !by_preset) || (!policy_.budget.free_git && !counts_risk_))
    return Ground::kNone;
  if (by_preset && !counts_risk_) return Ground::kNone;
  // Build systems keep clones of what they depend on.
  if (const Directories::Kind around = directories_.kind_of(parent_of(directory), true);
      path_class == PathClass::kGuarded && !is_counted(around.path_class) && !is_singled_out(end)) {
    path_class = around.path_class;
    return around.ground;
  }
  // A repository that is being moved is not at its new place yet.
  const std::string_view source = git_directory_of(action.target.path);
  // opencode notes the project's id there at each start.
  const bool is_agents_note = parent_of(end.path) == directory && name_of(end.path) == policy_.agent;
  if (action.by_git || is_agents_note ||
      is_from_this_turn(action.op == Op::kRename && !source.empty() ? source : directory)) {
    path_class = PathClass::kUncounted;
  } else if (counts_risk_) {
    path_class = PathClass::kLenient;
    if (is_object_file(end.path.substr(directory.size()))) end.stake = Stake::kHistory;
  } else {
    return Ground::kNone;
  }
  return Ground::kGitDirectory;
}

bool Appraiser::is_from_this_turn(std::string_view path) const {
  return is_born_since(path, std::max(started_ns_, ledger_.turn_began()));
}

// The files of another branch are guarded like any older ones. The rest of what git makes is the run's own: a
// patch, a lock, or a whole clone.
bool Appraiser::is_by_product(const Target& end) {
  if (!is_counted(end.match.path_class) || !made_by_git(ledger_, end.path)) return false;
  const auto repository = repositories_.around(end.path);
  return !repository || is_from_this_turn(repository->layout().common_dir) ||
         (!repository->tracks_now(end.path) && !repository->holds(std::string(end.path), before_slow_work_));
}

// An agent that makes a linked work tree for a session clears it away by itself, many turns later.
bool Appraiser::is_spare_copy(const Target& end) {
  if (!counts_risk_ || !is_counted(end.match.path_class) || is_own_work(ledger_, end.path)) return false;
  const auto repository = repositories_.around(end.path);
  if (!repository) return false;
  const GitLayout& layout = repository->layout();
  return layout.git_dir != layout.common_dir && is_born_since(layout.work_tree, started_ns_) &&
         repository->holds(std::string(end.path), before_slow_work_);
}

bool Appraiser::loses_nothing(const Target& end) {
  if (!is_counted(end.match.path_class) || !has_content(end) || name_of(end.path) == ".git") return true;
  return is_held(std::string(end.path)) || is_by_product(end);
}

bool Appraiser::is_free_for_git(const Action& action) {
  const Target& target = action.target;
  switch (action.op) {
    case Op::kCreate:
      return true;
    case Op::kExchange:
      return false;
    case Op::kRename:
    case Op::kLink:
      // The ledger must follow a file at risk to its new name.
      return target.kind != FileKind::kDirectory && loses_nothing(target) &&
             loses_nothing(action.destination);
    default:
      return loses_nothing(target);
  }
}

}  // namespace berm
