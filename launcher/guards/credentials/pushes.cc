#include "launcher/guards/credentials/pushes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/process.h"
#include "launcher/guards/approvals/git_query.h"
#include "policy/support/display.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostCommitsListed = 10;

// What an update takes from the remote, as a phrase; or "".
std::string loss_by(const RefUpdate& update, const std::optional<GitQuery>& git) {
  if (update.creates() || (!update.deletes() && update.old_id == update.new_id)) return "";
  const std::string ref = clipped(escaped(update.ref), 200), was = update.old_id.substr(0, 12);
  auto commits =
      git ? git->commits_only_in(update.old_id, update.deletes() ? "" : update.new_id, kMostCommitsListed + 1)
          : std::nullopt;
  const bool moves_tag = update.ref.starts_with("refs/tags/");
  if (!update.deletes() && !moves_tag && commits && commits->empty()) return "";
  const std::string what = (update.deletes() ? "deletes " : moves_tag ? "moves " : "rewrites ") + ref;
  if (!commits) return what + ", whose commit " + was + " this repository does not have";
  if (commits->empty()) return what + " from " + was;
  for (std::string& commit : *commits) commit = clipped(escaped(commit), 80);
  if (commits->size() > kMostCommitsListed) commits->back() = "and more";
  return what + (update.deletes() ? ", which holds " : ", which drops ") + join(*commits, ", ");
}

}  // namespace

std::string admit_push(Gate& gate, EventBus& events, Caller& caller, const std::string& remote,
                       const std::vector<RefUpdate>& updates) {
  constexpr size_t kMostLossesNamed = 5, kMostCreationsRecorded = 100;
  if (updates.empty()) return "";
  const auto [policy, image] = gate.rules();
  const auto git = GitQuery::about(image, {}, {.caller = caller});
  std::vector<std::string> losses;
  std::string unlifted;
  nlohmann::ordered_json refs = nlohmann::ordered_json::array();
  for (const RefUpdate& update : updates) {
    if (!update.creates() || refs.size() < kMostCreationsRecorded)
      refs.push_back({{"ref", escaped(update.ref)}, {"old", update.old_id}, {"new", update.new_id}});
    // What lifts the rule about the command lifts this too.
    const std::string rule = update.deletes() ? "git push --delete" : "git push --force";
    if (std::ranges::count(policy.commands.allow, rule, &Rule::text) != 0 || losses.size() > kMostLossesNamed)
      continue;
    if (std::string loss = loss_by(update, git); !loss.empty()) {
      losses.push_back(losses.size() < kMostLossesNamed ? std::move(loss) : "and more");
      unlifted = rule;
    }
  }
  Event event = gate.event_for(caller, Act::kPush);
  event.target = remote;
  event.message = losses.empty() ? counted(updates.size(), "ref") : join(losses, "; ");
  event.details = nlohmann::ordered_json{{"refs", std::move(refs)}}.dump();
  if (!losses.empty()) {
    const Refusal refusal{.rule = RuleKey::kRemoteRefs,
                          .reason = "it " + event.message + ".",
                          .advice = "Push to a new branch, or add a commit made with `git revert`.",
                          .mend = Allowance{Allowance::Kind::kCommand, unlifted},
                          .ask = true,
                          .effect = event.message};
    if (gate.contest(event, refusal, caller).error != 0)
      return "berm: " + (is_refusal(event.verdict) ? event.message : "this push was not decided.");
  }
  events.publish(event);
  return "";
}

}  // namespace berm
