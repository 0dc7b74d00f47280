#pragma once

#include <string>
#include <vector>

#include "launcher/cli/parser/subcommand.h"

namespace berm {

// Fills in a subcommand's arguments. False if it printed the help instead. Throws Error on wrong usage.
bool parse_arguments(const SubcommandEntry& entry, Subcommand& subcommand, std::vector<std::string> words);

}  // namespace berm
