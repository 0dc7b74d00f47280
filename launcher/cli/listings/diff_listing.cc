#include "launcher/cli/listings/diff_listing.h"

#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/records/audit/command_spans.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "launcher/records/audit/reader.h"
#include "launcher/records/journal/wording.h"
#include "policy/support/display.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;
using Status = ChangedFile::Status;
using Commands = std::map<uint64_t, CommandSpan>;

// The changes are worth showing even if the audit cannot name the commands.
Commands commands_of(const RunRecord& run) {
  CommandSpans spans;
  try {
    AuditReader reader(run.directory);
    while (const auto event = reader.next()) spans.add(*event);
  } catch (const Error& error) {
    log_warning(error.what());
  }
  Commands commands;
  for (const CommandSpan& span : spans.all()) {
    if (span.number != 0) commands[span.number] = span;
  }
  return commands;
}

std::string heading(uint64_t number, const CommandSpan& command) {
  if (number == 0) return "== the program itself";
  std::string text = "== command " + std::to_string(number);
  if (!command.argv.empty()) text += ": " + clipped(shell_words(command.argv), 200);
  return command.exit_code ? text + " (exit " + std::to_string(*command.exit_code) + ")" : text;
}

Json mode_json(mode_t mode) {
  char text[16];
  snprintf(text, sizeof text, "%06o", mode);
  return mode == 0 ? Json() : Json(text);
}

std::string change_json(const ChangedFile& file, const CommandSpan* command, bool stat) {
  Json object{{"path", escaped(file.path)}, {"status", name_for(file.status)}};
  if (!file.old_path.empty()) object["old_path"] = escaped(file.old_path);
  object["old_mode"] = mode_json(file.old_mode);
  object["new_mode"] = mode_json(file.new_mode);
  object["old_size"] = file.old_size;
  object["new_size"] = file.new_size;
  object["binary"] = file.binary;
  object["added"] = file.added_lines;
  object["removed"] = file.removed_lines;
  object["notes"] = Json::array();
  for (const std::string& note : file.notes) object["notes"].push_back(escaped(unescaped(note)));
  if (command != nullptr) {
    object["command"] = file.command;
    object["argv"] = shown_words(command->argv);
  }
  if (!stat) object["patch"] = file.patch;  // which is escaped already
  return object.dump();
}

void print_patch(std::string_view patch, ListingStyle style) {
  for (size_t number = 0; !patch.empty(); ++number) {
    const std::string_view line = take_until(patch, '\n');
    const char* code = number < 2       ? "1"
                       : line[0] == '+' ? "32"
                       : line[0] == '-' ? "31"
                       : line[0] == '@' ? "36"
                                        : nullptr;
    print_line(code != nullptr ? style.painted(code, line) : line);
  }
}

struct Totals {
  uint64_t files = 0;
  uint64_t deleted = 0;
  uint64_t added_lines = 0;
  uint64_t removed_lines = 0;

  void add(const ChangedFile& file) {
    ++files;
    deleted += file.status == Status::kDeleted ? 1 : 0;
    added_lines += file.added_lines;
    removed_lines += file.removed_lines;
  }

  std::string text(const char* noun) const {
    return counted(files, noun) + (deleted > 0 ? " (" + std::to_string(deleted) + " deleted)" : "") + ", " +
           counted(added_lines, "line") + " added, " + std::to_string(removed_lines) + " removed";
  }
};

}  // namespace

uint64_t print_changes(const RunRecord& run, const ChangeOptions& options, bool stat, ListingStyle style) {
  Commands commands = options.by_command ? commands_of(run) : Commands();
  const std::string workspace = present_workspace(run);
  Totals totals;
  std::optional<uint64_t> last_command;
  const ChangeSummary summary = for_each_change(run, options, [&](const ChangedFile& file) {
    const CommandSpan* command = options.by_command ? &commands[file.command] : nullptr;
    totals.add(file);
    if (style.json) return print_line(change_json(file, command, stat));
    if (command != nullptr && last_command != file.command) {
      print_line((last_command ? "\n" : "") + style.painted("1;35", heading(file.command, *command)));
      last_command = file.command;
    }
    print_line(change_line(file, workspace, style));
    if (!stat) print_patch(file.patch, style);
  });
  if (stat && !style.json && totals.files > 0)
    print_line(totals.text(options.by_command ? "change" : "file"));
  fflush(stdout);
  for (const std::string& warning : summary.warnings) log_note(warning);
  if (summary.git_internals > 0) {
    log_note("not shown: " + counted(summary.git_internals, "change") +
             " inside git's directory; --all shows them");
  } else if (!style.json && totals.files == 0) {
    log_note("run " + escaped(run.id) + " changed no file" + (options.paths.empty() ? "" : " there"));
  }
  return totals.files + summary.git_internals;
}

}  // namespace berm
