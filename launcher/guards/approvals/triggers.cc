#include "launcher/guards/approvals/triggers.h"

#include <algorithm>

#include "policy/engine/decide.h"
#include "policy/engine/matcher.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Refusal question(const std::string& text, const Origin& origin) {
  return {.rule = RuleKey::kApprovalAsk,
          .reason = "approval.ask \"" + escaped(text) + "\" (" + escaped(origin.where()) +
                    ") needs a person's approval.",
          .advice = "Go on without it.",
          .ask = true};
}

// Temporary files come and go in every program's ordinary work.
bool is_older_file(const Target& end, Ledger* ledger) {
  return end.exists() && end.kind != FileKind::kDirectory && end.match.path_class == PathClass::kGuarded &&
         (ledger == nullptr || !made_in_run(*ledger, end));
}

}  // namespace

Triggers::Triggers(const Policy::Approval& approval) : approval_(approval) {
  if (approval.paths.empty()) return;
  Policy marked;
  marked.filesystem.rules = approval.paths;
  for (PathRule& rule : marked.filesystem.rules) rule.path_class = PathClass::kGuarded;
  paths_.emplace(marked);
}

const PathRule* Triggers::covering(const Target& end, bool moves) const {
  if (!paths_ || end.kind == FileKind::kAnonymous) return nullptr;
  const Match match = match_path(paths_->get(), end.path);
  if (match.rule != kNoRule) return &approval_.paths[match.rule];
  for (const PathRule& rule : approval_.paths) {
    if (moves && is_within(rule.base, end.path)) return &rule;
  }
  return nullptr;
}

std::optional<Refusal> Triggers::for_change(const Action& action, Ledger* ledger) const {
  if (!is_recorded(action)) return std::nullopt;
  const bool two_ends = has_destination(action.op);
  const PathRule* rule = covering(action.target, two_ends);
  if (rule == nullptr && two_ends) rule = covering(action.destination, true);
  if (rule != nullptr) return question(rule->text, rule->origin);
  if (approval_.ask.empty() || action.exempt) return std::nullopt;

  const bool leaves = action.op == Op::kRename && action.destination.match.path_class != PathClass::kGuarded;
  if ((action.op == Op::kDelete || leaves) && is_older_file(action.target, ledger)) {
    if (auto refusal = for_every("delete")) return refusal;
  }
  const bool writes = action.op == Op::kWrite || action.op == Op::kExchange;
  if ((writes && is_older_file(action.target, ledger)) ||
      (two_ends && is_older_file(action.destination, ledger))) {
    return for_every("overwrite");
  }
  return std::nullopt;
}

std::optional<Refusal> Triggers::for_connect(std::optional<uint16_t> port) const {
  constexpr uint16_t kMailPorts[] = {25, 465, 587, 2525};
  const bool is_mail = std::count(std::begin(kMailPorts), std::end(kMailPorts), port) != 0;
  const auto refusal = for_every("connect");
  return refusal || !is_mail ? refusal : for_every("send_email");
}

std::optional<Refusal> Triggers::for_every(std::string_view word) const {
  for (const Rule& rule : approval_.ask) {
    if (rule.text == word) return question(rule.text, rule.origin);
  }
  return std::nullopt;
}

}  // namespace berm
