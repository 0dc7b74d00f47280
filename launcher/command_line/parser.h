#pragma once

#include <string>
#include <vector>

#include "launcher/command_line/subcommand.h"

namespace berm {

// Fills in a subcommand's arguments. False if it printed the help instead. Throws Error on wrong usage.
bool parse_arguments(const SubcommandRegistration& registration, Subcommand& subcommand,
                     std::vector<std::string> words);

}  // namespace berm
