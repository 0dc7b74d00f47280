#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/parser.h"
#include "launcher/cli/stand_ins/stand_ins.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Lists the subcommands whose names start with `prefix`.
void print_overview(FILE* stream, const std::string& prefix) {
  fputs(
      "berm bounds the damage that a program can do, and keeps what is needed to undo it.\n\n"
      "Usage: berm COMMAND [OPTIONS]\n\nCommands:\n",
      stream);
  for (const auto* command : all_subcommands()) {
    if (std::string_view(command->name).starts_with(prefix)) {
      fprintf(stream, "  %-16s %s\n", command->name, command->summary);
    }
  }
  fputs(
      "\nExamples:\n"
      "  berm claude                                 sit with an agent, with a budget for each prompt\n"
      "  berm run --set budget.max_files=10 -- bash  a shell that can change ten files\n"
      "  berm diff && berm undo                      see what the last run did, and take it back\n\n"
      "`berm COMMAND --help` describes a command; `berm --version` prints the version.\n",
      stream);
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_overview(stderr, "");
    return kExitFailure;
  }
  if (words[0] == "--version" || words[0] == "-V") {
    printf("berm %s\n", BERM_VERSION);
    return 0;
  }
  bool is_group = false;
  for (const auto* command : all_subcommands()) {
    const std::vector<std::string> name = split(command->name, ' ');
    is_group |= name.size() > 1 && name[0] == words[0];
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin())) continue;
    const std::unique_ptr<Subcommand> subcommand = command->make();
    const auto after_name = words.begin() + static_cast<ptrdiff_t>(name.size());
    return parse_arguments(*command, *subcommand, {after_name, words.end()}) ? subcommand->run() : 0;
  }
  const std::string& last = words[is_group && words.size() > 1 ? 1 : 0];
  const bool wants_help = last == "--help" || last == "-h" || last == "help";
  if (!wants_help && !is_group) {
    throw Error("unknown command \"" + escaped(words[0]) + "\"; `berm --help` lists the commands");
  }
  print_overview(wants_help ? stdout : stderr, is_group ? words[0] + " " : "");
  return wants_help ? 0 : kExitFailure;
}

}  // namespace

}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (const auto exit_code = berm::run_stand_in({argv, argv + argc})) return *exit_code;
    return berm::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    berm::log_error(failure.what());
    return berm::kExitFailure;
  }
}
