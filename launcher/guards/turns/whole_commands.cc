#include "launcher/guards/turns/whole_commands.h"

#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/columns.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string outcome_of(const UndoReport& report, const std::string& workspace) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> left;
  for (const UndoItem& item : report.items) {
    if (item.result == UndoItem::Result::kSkipped && left.size() < kMostNamed)
      left.push_back(escaped(relative_to(item.path, workspace)) + " (" + item.reason + ")");
  }
  if (const size_t skipped = report.count(UndoItem::Result::kSkipped); skipped > left.size())
    left.push_back(counted(skipped - left.size(), "other path"));
  if (!left.empty()) return "it was taken back, except for " + join(left, ", ") + ".";
  if (!report.damage.empty()) return "it was taken back, but " + join(report.damage, "; ") + ".";
  if (!report.warnings.empty()) return "it was taken back, but " + join(report.warnings, "; ") + ".";
  return "it was taken back whole: nothing was changed.";
}

}  // namespace

std::string WholeCommands::refused(const Event& event) {
  if (section_of(event.rule) != RuleSection::kBudget) return "";
  const std::lock_guard lock(mutex_);
  // A process that outlives its command has no end to wait for.
  const bool is_whole =
      event.command == 0 ? options_.program_is_a_command : processes_.is_going(event.command);
  if (!is_whole || event.command < first_of_turn_) return "";
  refused_.insert(event.command);
  return "When this command ends, berm takes back all that it changed.";
}

void WholeCommands::command_ended(const CommandEnd& end) {
  {
    const std::lock_guard lock(mutex_);
    if (refused_.erase(end.command.number) == 0) return;
  }
  pauses_.soon([this, command = end.command](bool still) {
    const Event event = roll_back(command.number, command.argv, still);
    if (options_.prints) log_note(event.message);
  });
}

void WholeCommands::turn_began() {
  const std::lock_guard lock(mutex_);
  first_of_turn_ = processes_.last_command() + 1;
  refused_.clear();
}

void WholeCommands::end(Ending& ending) {
  if (!refused_.contains(0)) return;
  std::string message;
  pauses_.now([&](bool still) { message = roll_back(std::nullopt, record_.command, still).message; });
  if (ending.exit_code != 0) return ending.summary.push_back(message);
  // The program passed over its refusals, as `find -exec` does, and its work is gone.
  log_error(message);
  ending.exit_code = kExitFailure;
}

Event WholeCommands::roll_back(std::optional<uint64_t> command, const std::vector<std::string>& argv,
                               bool still) {
  constexpr size_t kColumns = 80;
  Event event{.program = "berm", .command = command.value_or(0), .action = Act::kRollback, .argv = argv};
  event.rule = RuleKey::kBudget;
  event.message = "a budget stopped `" + cut_to(subject_of(event, record_.workspace), kColumns) + "`, ";
  UndoOptions options{.command = command, .words = {"berm", "rollback"}};
  for (const std::string& word : mask_secrets(argv)) options.words.push_back(word);
  try {
    const UndoReport report = undo_.take_back(record_, options, still);
    event.message += "so " + outcome_of(report, record_.workspace);
    event.details = undo_details(record_, options, report);
  } catch (const Error& error) {
    event.message +=
        std::string("and it stays half done, because it could not be taken back: ") + error.what();
    event.error = EIO;
  }
  events_.publish(event);
  return event;
}

}  // namespace berm
