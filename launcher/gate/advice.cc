#include "launcher/gate/advice.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "launcher/gate/mends.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Allowance::Kind;

// A word for any shell. It adds no backslash, which would not survive being escaped for the audit.
std::string quoted(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return isalnum(c) != 0 ||
           std::string_view("/._-+=:@,").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::all_of(text.begin(), text.end(), is_plain)) return text;
  return "'" + join(split(text, '\''), "'\"'\"'") + "'";
}

std::string allow_command(const std::string& run, const Allowance& allowance) {
  // A backtick would end the command for whoever reads the sentence.
  const std::string value = join(split(escaped(allowance.value), '`'), "\\x60");
  return "berm allow " + run + (value == allowance.value ? "" : " --escaped") + " --" +
         name_for(allowance.kind) + " " + quoted(value);
}

Json details_of(const Event& event) {
  Json details = Json::parse(event.details, nullptr, false);
  return details.is_object() ? details : Json::object();
}

std::string text_at(const Json& details, const char* key) {
  const auto found = details.find(key);
  return found != details.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

Advice mending_advice(const Policy& policy, const std::string& run, const Refusal& refusal) {
  if (!refusal.mend || refusal.firm || refusal.outcome == Outcome::kRejected) return {};
  const Allowance& mend = *refusal.mend;
  if (mend.is_grant()) {
    const std::string command = "berm grant " + run + " --" + name_for(mend.kind) + " " + mend.value;
    const bool is_refilled = policy.budget.per_turn && refusal.rule != RuleKey::kMaxDepth &&
                             refusal.rule != RuleKey::kMaxFilesPerCommand &&
                             refusal.rule != RuleKey::kMaxFilesPerProcess;
    const std::string lead =
        is_refilled ? "The user's next prompt refills it. For more in each turn, they" : "For more, the user";
    return {lead + " can run `" + command + "`.", command,
            allow_command(run, lasting_mend(policy, refusal).value_or(mend))};
  }
  const std::string command = allow_command(run, mend);
  const char* const lead = section_of(refusal.rule) == RuleSection::kWatchdog ? "If this is no loop"
                           : mend.kind == Kind::kSet && !reaches_live_run(policy, mend)
                               ? "To allow it in a new run"
                               : "To allow it";
  return {lead + (", the user can run `" + command + "`."), command, command};
}

void attach_advice(Event& event, const Advice& advice, Probe probe) {
  Json details = details_of(event);
  if (!advice.text.empty()) details["advice"] = advice.text;
  if (!advice.command.empty()) details["remedy"] = advice.command;
  if (!advice.lasting.empty()) details["lasting_remedy"] = advice.lasting;
  if (probe != Probe::kNone) details["probe"] = probe == Probe::kOptional ? "optional" : "harmless";
  event.details = details.empty() ? "" : details.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Advice advice_of(const Event& event) {
  const Json details = details_of(event);
  return {text_at(details, "advice"), text_at(details, "remedy"), text_at(details, "lasting_remedy")};
}

Probe probe_of(const Event& event) {
  if (event.verdict != Outcome::kProbed) return Probe::kNone;
  return text_at(details_of(event), "probe") == "optional" ? Probe::kOptional : Probe::kHarmless;
}

}  // namespace berm
