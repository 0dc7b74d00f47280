#include "launcher/guards/commands/footprints.h"

#include <nlohmann/json.hpp>

#include "policy/support/clock.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

std::optional<Refusal> Footprints::review(Change& change) {
  if (change.action.command == 0) return std::nullopt;
  const uint64_t limit = ledger_.with_grants(Budget::kDepth, policy_.budget.max_depth);
  const std::lock_guard lock(mutex_);
  const Footprint::Reach reach =
      by_command_[change.action.command].reserve(change.id, change.action, limit, ledger_.epoch());
  if (reach.allowed) return std::nullopt;
  const std::string_view parent = relative_to(reach.spread.parent(), policy_.workspace);
  return Refusal{.error = EDQUOT,
                 .rule = RuleKey::kMaxDepth,
                 .reason = "budget.max_depth (" + std::to_string(limit) +
                           ") is passed: this command's files would span " +
                           counted(reach.spread.depth(), "directory level") + " below " +
                           (parent == "." ? "the workspace" : escaped(parent)) + ".",
                 .advice = "Change one part of the tree at a time.",
                 .mend = Allowance{Allowance::Kind::kFiles, std::to_string(reach.spread.depth() - limit)},
                 .ask = policy_.budget.ask};
}

void Footprints::finished(const Change& change, const Event& event) {
  if (change.action.command == 0) return;
  const std::lock_guard lock(mutex_);
  by_command_[change.action.command].settle(change.id, change.action, event.error == 0);
}

void Footprints::command_ended(const CommandEnd& end) {
  std::unique_lock lock(mutex_);
  const auto footprint = by_command_.find(end.command.number);
  const uint64_t files = footprint != by_command_.end() ? footprint->second.files() : 0;
  // A process that outlives its command's leader goes on adding to the same footprint.
  if (by_command_.size() > 2 * last_kept_) {
    std::erase_if(by_command_, [this](const auto& each) { return !processes_.command(each.first); });
    last_kept_ = by_command_.size();
  }
  lock.unlock();

  const std::vector<std::string>& argv = end.command.argv;
  nlohmann::ordered_json details = {
      {"exit_code", nullptr}, {"files", files}, {"duration_ms", end.duration_ns / kMillisecond}};
  if (end.exit_code) details["exit_code"] = *end.exit_code;
  events_.publish({.pid = end.leader,
                   .program = argv.empty() ? "" : std::string(name_of(argv[0])),
                   .command = end.command.number,
                   .action = Act::kCommand,
                   .argv = argv,
                   .details = details.dump()});
}

}  // namespace berm
