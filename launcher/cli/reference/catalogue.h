#pragma once

// What each subcommand declares, as data, so that the manual and completion cannot drift from the parser.

#include <cstdint>
#include <string>
#include <vector>

namespace berm {

struct Parameter {
  enum class Kind : uint8_t { kFlag, kOption, kPositional, kRest, kVerbatim };

  Kind kind;
  std::vector<std::string> names;  // "-p" and "--policy"; none for a positional or the rest
  std::string label;               // "FILE"; empty for a flag
  std::string help;
};

struct CommandEntry {
  std::vector<std::string> name;  // "policy", "check"
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Parameter> parameters;
};

// Of every registered subcommand, sorted by name.
std::vector<CommandEntry> command_catalogue();

}  // namespace berm
