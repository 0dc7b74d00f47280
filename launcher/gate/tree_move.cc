#include "launcher/gate/tree_move.h"

#include <dirent.h>
#include <sys/stat.h>

#include "launcher/base/processes/relay.h"
#include "policy/engine/open_flags.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// Whether an annotated move stays within one class that the ledger does not follow.
bool is_free(const Action& move) {
  const PathClass path_class = move.target.match.path_class;
  return !is_counted(path_class) && path_class == move.destination.match.path_class;
}

}  // namespace

bool splits_links(const Action& action) {
  const auto in_scratch = [](const Target& end) { return end.match.path_class == PathClass::kScratch; };
  if (action.op != Op::kRename || action.target.kind == FileKind::kDirectory ||
      in_scratch(action.target) == in_scratch(action.destination)) {
    return false;
  }
  struct stat status {};
  return lstat(std::string(action.target.path).c_str(), &status) != 0 || status.st_nlink > 1;
}

TreeMove::TreeMove(Gate& gate, const Action& action, Caller& caller, uint64_t started_ns)
    : gate_(gate), image_(gate.rules().image), action_(action), caller_(caller), started_ns_(started_ns) {}

Ruling TreeMove::check() {
  const Target& target = action_.target;
  const Target& destination = action_.destination;
  if (is_recorded(target.match.path_class) && destination.match.path_class == PathClass::kScratch &&
      !is_new(target) && !action_.waived) {
    return refuse_crossing();
  }
  Ruling ruling;
  if (target.kind == FileKind::kDirectory) ruling = check_tree(target.path, destination.path);
  if (ruling.error == 0 && action_.op == Op::kExchange && destination.kind == FileKind::kDirectory) {
    ruling = check_tree(destination.path, target.path);
  }
  return ruling;
}

// `mv` answers EXDEV by copying and deleting, and each of those is judged by itself.
Ruling TreeMove::refuse_crossing() const { return {.error = EXDEV}; }

bool TreeMove::is_new(const Target& target) const {
  if (is_counted(target.match.path_class)) return made_in_run(gate_.ledger(), target);
  struct statx status {};
  return statx(AT_FDCWD, std::string(target.path).c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
         (status.stx_mask & STATX_BTIME) != 0 &&
         status.stx_btime.tv_sec * kSecond + status.stx_btime.tv_nsec >= started_ns_;
}

Ruling TreeMove::check_tree(std::string_view from, std::string_view to) {
  return check_directory(std::string(from), std::string(to), Cursor(image_, from), Cursor(image_, to),
                         is_free(action_));
}

Ruling TreeMove::check_directory(const std::string& from, const std::string& to, const Cursor& from_cursor,
                                 const Cursor& to_cursor, bool stays_free) {
  const bool alike = from_cursor.same_beneath(to_cursor);
  if (alike && stays_free) return {};
  const auto names = list_directory(from);
  if (!names) {
    if (alike && action_.target.match.path_class == action_.destination.match.path_class) return {};
    Event event = gate_.event_for(caller_, act_for(action_.op));
    const Refusal refusal{
        .rule = RuleKey::kFilesystem,
        .reason = "berm cannot list it (" + error_text(errno) + ") to check what would move.",
        .advice = "Make it readable first."};
    event.path = from;
    return gate_.refuse(std::move(event), refusal);
  }
  for (const DirectoryEntry& name : *names) {
    constexpr size_t kQuickWalk = 200;
    if (++seen_ == kQuickWalk) Relay::about_to_block();
    Entry entry{join_path(from, name.name), join_path(to, name.name), action_};
    entry.action.op = Op::kRename;
    entry.action.target = {.path = entry.from, .kind = kind_of(DTTOIF(name.type))};
    entry.action.destination = {.path = entry.to};
    Ruling ruling = check_entry(entry);
    if (ruling.error == 0 && name.type == DT_DIR) {
      Cursor from_child = from_cursor;
      Cursor to_child = to_cursor;
      from_child.descend(name.name);
      to_child.descend(name.name);
      ruling = check_directory(entry.from, entry.to, from_child, to_child, is_free(entry.action));
    }
    if (ruling.error != 0) return ruling;
  }
  return {};
}

Ruling TreeMove::check_entry(Entry& entry) {
  Action& action = entry.action;
  gate_.annotate(action, caller_);
  const Match& before = action.target.match;
  const Match& after = action.destination.match;
  // A pattern such as **/.env goes on protecting its file under the new name.
  if (!is_changeable(before.path_class) && before.rule == after.rule && before.rule != kNoRule) return {};
  if (const Verdict verdict = check_paths(action); verdict.reason == Reason::kPath) {
    return gate_.appeal(action, verdict, caller_);
  }
  if (before.path_class == after.path_class) {
    Ledger& ledger = gate_.ledger();
    if (is_counted(before.path_class) && (ledger.find(ledger.key_of(entry.from)) != nullptr ||
                                          ledger.find(ledger.key_of(entry.to)) != nullptr)) {
      carried_.emplace_back(entry.from, entry.to);
    }
    return {};
  }
  const bool crosses = before.path_class == PathClass::kScratch || action_.op == Op::kExchange ||
                       splits_links(action) ||
                       (after.path_class == PathClass::kScratch && !is_new(action.target));
  return crosses && !gate_.observes() ? refuse_crossing() : charge(entry);
}

Ruling TreeMove::charge(const Entry& entry) {
  Charged& kept = charged_.emplace_back(entry, image_, gate_.ledger());
  kept.action.target.path = kept.from;
  kept.action.destination.path = kept.to;
  return gate_.reserve(kept.reservation, kept.action, caller_);
}

void TreeMove::leave_spent() {
  for (Charged& entry : charged_) entry.reservation.leave_spent();
}

void TreeMove::keep() {
  for (Charged& entry : charged_) entry.reservation.settle(true);
  // Two trees that swap could share names, so nothing is carried: their files count as older ones.
  for (const auto& [from, to] : carried_) carry(gate_.ledger(), action_.op == Op::kExchange ? "" : from, to);
}

}  // namespace berm
