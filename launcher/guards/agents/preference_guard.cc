#include "launcher/guards/agents/preference_guard.h"

#include <nlohmann/json.hpp>

#include "launcher/gate/settled_file.h"
#include "launcher/guards/agents/settings.h"
#include "policy/commands/grammar.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLargestSettings = 1 << 20;

// None of these runs a command, grants a permission or puts words before the model.
constexpr const char* kPreferences =
    "model|modelSettings|effortLevel|fastMode|alwaysThinkingEnabled|autoCompactEnabled|theme|tui|viewMode|"
    "verbose|"
    "editorMode|prefersReducedMotion|syntaxHighlightingDisabled|spinnerTipsEnabled|showTurnDuration|"
    "terminalProgressBarEnabled|promptSuggestionEnabled|preferredNotifChannel|autoScrollEnabled|"
    "awaySummaryEnabled";

Refusal refusal(const std::string& reason) {
  return {
      .rule = RuleKey::kPathReadOnly,
      .reason =
          "a later session obeys this file, so only preferences such as the model may change in it" + reason,
      .advice = "Ask the user to change it outside berm."};
}

}  // namespace

bool PreferenceGuard::open_up(Policy& policy, const std::string& file) {
  // It would make its temporary file beside a link's target.
  if (read_link(file)) return false;
  const CompiledImage image(policy);
  const uint32_t index = match_path(image.get(), file).rule;
  if (index == kNoRule) return false;
  PathRule& rule = policy.filesystem.rules[index];
  if (rule.origin.file != "preset " + policy.agent || rule.path_class != PathClass::kReadOnly ||
      rule.base != file)
    return false;
  rule.path_class = PathClass::kUncounted;
  // Were the temporary file scratch, it could be opened again, unseen, after it was read.
  PathRule temporary = rule;
  temporary.base = parent_of(file);
  temporary.glob = std::string(name_of(file)) + ".tmp*";
  policy.filesystem.rules.push_back(std::move(temporary));
  return true;
}

std::optional<Refusal> PreferenceGuard::review(Change& change) {
  const Action& action = change.action;
  const bool arrives = has_destination(action.op) && action.destination.path == options_.file;
  if (!arrives && (action.target.path != options_.file || action.op == Op::kMetadata)) return std::nullopt;
  if (arrives && action.op == Op::kRename && action.target.path.starts_with(options_.file + ".tmp"))
    return compare(std::string(action.target.path));
  return refusal(", and only as Claude Code saves them.");
}

std::optional<Refusal> PreferenceGuard::compare(const std::string& source) const {
  const auto text = read_settled_file(source, kLargestSettings);
  if (!text || text->size() == kLargestSettings || !text->starts_with('{') || !nlohmann::json::accept(*text))
    return refusal(", and berm cannot read the new ones.");
  const nlohmann::json before = json_settings(options_.file);
  const nlohmann::json after = json_settings(*text);
  for (const nlohmann::json* side : {&before, &after}) {
    for (const auto& member : side->items()) {
      const std::string& key = member.key();
      const bool is_same = before.contains(key) && after.contains(key) && before[key] == after[key];
      const bool is_notice = options_.in_bypass_mode && key == "skipDangerousModePermissionPrompt";
      if (!is_same && !is_notice && !is_among(key, kPreferences))
        return refusal(", not " + escaped(key) + ".");
    }
  }
  return std::nullopt;
}

}  // namespace berm
