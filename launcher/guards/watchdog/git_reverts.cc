#include "launcher/guards/watchdog/git_reverts.h"

#include "launcher/base/processes/script.h"
#include "policy/commands/arguments.h"

namespace berm {
namespace {

constexpr uint64_t kWithinCommands = 2;

// One command reverses another if it undoes an effect that the other had.
struct Effects {
  std::vector<std::string> does;
  std::string undoes;
  std::string switches_to;
};

bool names_other_commit(const ParsedArguments& arguments, std::string_view operand) {
  if (operand.empty() || operand == "HEAD" || operand == "@" || arguments.separator == 1) return false;
  const bool is_hash =
      operand.size() >= 7 && operand.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash || operand == "ORIG_HEAD" || operand.find_first_of("~^{") != std::string::npos ||
         arguments.has("hard") || arguments.has("soft") || arguments.has("keep");
}

Effects effects_of_switch(const ParsedArguments& arguments, const std::string& operand,
                          const std::string& branch) {
  for (const char* name : {"b", "B", "create", "force-create"}) {
    const auto* option = arguments.find(name);
    if (option == nullptr || !option->value) continue;
    const std::string made(*option->value);
    return {{"switch", "leave " + branch, "branch " + made}, "", made};
  }
  if (arguments.separator || arguments.operands.size() != 2 || operand == "." || operand == branch) return {};
  const bool goes_back = operand == "-" || operand == "@{-1}";
  return {
      {"switch", "leave " + branch}, goes_back ? "switch" : "leave " + operand, goes_back ? "?" : operand};
}

Effects effects_of(const GitCommand& git, const std::string& branch) {
  const ParsedArguments arguments = parse_git_arguments(git);
  if (is_rehearsal(arguments)) return {};
  const std::string name(git.subcommand);
  const std::string operand(arguments.operands.size() > 1 ? arguments.operands[1].text : "");
  if (is_among(name, "commit|merge|rebase|cherry-pick|revert|pull|am")) {
    if (arguments.has("abort")) return {.undoes = "commit"};
    return {{"commit"}, name == "revert" ? "commit" : ""};
  }
  if (name == "reset") return {.undoes = names_other_commit(arguments, operand) ? "commit" : "add"};
  if (name == "add") return {{"add"}};
  if ((name == "restore" && arguments.has("staged")) || (name == "rm" && arguments.has("cached"))) {
    return {.undoes = "add"};
  }
  if (name == "stash" && is_among(operand, "pop|apply")) return {.undoes = "stash"};
  if (name == "stash" && !is_among(operand, "list|show|drop|clear|branch")) return {{"stash"}};
  if (name == "checkout" || name == "switch") return effects_of_switch(arguments, operand, branch);
  if ((name == "branch" || name == "tag") && !operand.empty()) {
    if (arguments.has("delete") || arguments.has("D")) return {.undoes = name + " " + operand};
    return {{name + " " + operand}};
  }
  return {};
}

std::string text_of(const GitCommand& git) {
  std::vector<std::string> words{"git", std::string(git.subcommand)};
  words.insert(words.end(), git.arguments.begin(), git.arguments.end());
  return "`" + command_summary(words) + "`";
}

}  // namespace

std::optional<Refusal> GitReverts::review(const GitCommand& git, uint64_t position, uint64_t now) {
  if (limits_.git_reverts == kUnlimited) return std::nullopt;
  std::optional<Refusal> refusal;
  if (now < asks_until_) {
    refusal = trip_.question(
        "For " + wait_text(asks_until_ - now) +
        ", git needs approval. Decide what the repository should look like, and tell the user.");
  }
  note(git, position, now);
  return refusal;
}

void GitReverts::note(const GitCommand& git, uint64_t position, uint64_t now) {
  std::erase_if(done_,
                [position](const auto& done) { return position - done.second.position > kWithinCommands; });
  const Effects effects = effects_of(git, branch_);
  if (const auto reversed = done_.extract(effects.undoes); reversed && now >= asks_until_) {
    if (++reversals_ >= limits_.git_reverts) {
      trip_ = {RuleKey::kGitReverts, reversed.mapped().text + " was reversed by " + text_of(git)};
      trips_.push_back(trip_);
      reversals_ = 0;
      asks_until_ = later(now, limits_.cooldown_ns);
    }
  }
  for (const std::string& effect : effects.does) done_[effect] = {text_of(git), position};
  if (!effects.switches_to.empty()) branch_ = effects.switches_to;
}

}  // namespace berm
