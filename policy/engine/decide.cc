#include "policy/engine/decide.h"

#include <cerrno>

#include "policy/engine/accounts.h"
#include "policy/engine/matcher.h"

namespace berm {
namespace {

Match match_end(const Image& image, const Target& end, bool becomes_symlink) {
  if (end.kind == FileKind::kAnonymous) return {.path_class = PathClass::kScratch};
  const Cursor cursor(image, end.path);
  // A symlink in place of a directory would lead around every rule beneath that directory.
  if (becomes_symlink && is_changeable(cursor.match().path_class) && cursor.has(kNodeProtectedBelow)) {
    return {.path_class = PathClass::kReadOnly};
  }
  return cursor.match();
}

bool is_directory(const Target& end) { return end.kind == FileKind::kDirectory; }

// Whether the action would give one file a name in two classes, or carry a tree out of scratch unseen.
bool crosses_classes(const Action& action) {
  if (!has_destination(action.op) || action.target.kind == FileKind::kAnonymous) return false;
  const PathClass from = action.target.match.path_class;
  const PathClass to = action.destination.match.path_class;
  if (from == to) return false;
  if (action.op == Op::kExchange) return true;
  if (action.op == Op::kLink) return from == PathClass::kScratch || to == PathClass::kScratch;
  return is_directory(action.target) && from == PathClass::kScratch;
}

// Granting /dev/null must not let root remove it. Programs do set the mode of their own terminals.
void protect_device(const Action& action, Target& end) {
  if (end.match.path_class != PathClass::kScratch || !end.path.starts_with("/dev/") ||
      end.path.starts_with("/dev/shm/"))
    return;
  if (action.op == Op::kMetadata && (action.sets_times || end.path.starts_with("/dev/pts/"))) return;
  const bool alters_node =
      action.op == Op::kDelete || action.op == Op::kMetadata || has_destination(action.op);
  if (alters_node) end.match = {.path_class = PathClass::kReadOnly, .flags = kRuleDevice};
}

Verdict refused(Reason reason, bool on_destination = false) {
  Verdict verdict;
  verdict.reason = reason;
  verdict.on_destination = on_destination;
  return verdict;
}

Verdict decide_by_rate(const Limits& limits, Ledger& ledger, const Action& action, uint64_t now) {
  const bool is_exec = action.op == Op::kExec;
  Verdict verdict;
  take_pace(limits, is_exec ? limits.execs : limits.connects, is_exec ? ledger.execs : ledger.connects,
            action, now, verdict);
  return verdict;
}

}  // namespace

void classify(const Image& image, Action& action) {
  const bool creates = action.op == Op::kCreate;
  const bool swaps_in_symlink = action.op == Op::kExchange && action.destination.kind == FileKind::kSymlink;
  action.target.match =
      match_end(image, action.target, (creates && action.makes == FileKind::kSymlink) || swaps_in_symlink);
  protect_device(action, action.target);
  if (has_destination(action.op)) {
    action.destination.match = match_end(image, action.destination, action.target.kind == FileKind::kSymlink);
    protect_device(action, action.destination);
  }
  const bool empty_directory = creates ? action.makes == FileKind::kDirectory
                                       : action.op == Op::kDelete && is_directory(action.target);
  if (empty_directory && (action.target.match.flags & kRuleMayMakeDirectory) != 0) {
    action.target.match.path_class = PathClass::kUncounted;
  }
}

Verdict check_paths(const Action& action) {
  const PathClass path_class = action.target.match.path_class;
  if (action.op == Op::kConnect) return {};
  if (action.op == Op::kRead || action.op == Op::kExec) {
    return refused(path_class == PathClass::kDeny ? Reason::kPath : Reason::kAllowed);
  }
  if (!is_changeable(path_class)) return refused(Reason::kPath);
  if (has_destination(action.op) && !is_changeable(action.destination.match.path_class)) {
    return refused(Reason::kPath, true);
  }
  return refused(crosses_classes(action) && !action.waived ? Reason::kCrossesClass : Reason::kAllowed);
}

bool would_refuse(const Image& image, Ledger* ledger, const Action& action) {
  const Target& target = action.target;
  // A tool asks whether the home directory is writable before it makes its folder there.
  if (!check_paths(action).allowed()) {
    return target.match.path_class != PathClass::kReadOnly || !is_directory(target) ||
           !Cursor(image, target.path).has(kNodeTakesEntries);
  }
  if (action.op != Op::kWrite || !is_counted(target.match.path_class)) return false;
  if (image.limits.max_writes == 0 && (ledger == nullptr || ledger->with_grants(Budget::kWrites, 0) == 0))
    return true;
  return image.limits.keep_existing && target.kind == FileKind::kFile &&
         (ledger == nullptr || is_kept(*ledger, target));
}

bool needs_annotation(const Image& image, const Action& action) {
  const bool guards_git = image.limits.max_at_risk != kUnlimited;
  const int flags = kRuleUnlessTracked | (guards_git ? kRuleGit : 0);
  return either_end(action, [&](const Target& end) {
    return is_counted(end.match.path_class) ||
           (is_changeable(end.match.path_class) && (end.match.flags & flags) != 0);
  });
}

bool moves_directory(const Action& action) {
  if (action.op == Op::kExchange && is_directory(action.destination)) return true;
  return (action.op == Op::kRename || action.op == Op::kExchange) && is_directory(action.target);
}

bool needs_admission(const Image& image, const Action& action) {
  if (is_recorded(action)) return true;
  if (!moves_directory(action)) return false;
  return !Cursor(image, action.target.path).same_beneath(Cursor(image, action.destination.path));
}

Verdict decide(const Image& image, Ledger& ledger, const Action& action, uint64_t now) {
  if (action.op == Op::kExec || action.op == Op::kConnect)
    return decide_by_rate(image.limits, ledger, action, now);
  Verdict verdict = check_paths(action);
  if (!verdict.allowed()) return verdict;
  if (action.length > image.limits.max_file_size && !action.waived) return refused(Reason::kFileSize);
  if (is_recorded(action)) reserve_change(image, ledger, action, now, verdict);
  return verdict;
}

}  // namespace berm
