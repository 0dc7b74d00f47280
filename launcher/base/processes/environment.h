#pragma once

// Environments as lists of NAME=VALUE.

#include <string>
#include <vector>

namespace berm {

std::vector<std::string> own_environment();

// An empty value removes it.
void set_variable(std::vector<std::string>& environment, const std::string& name, const std::string& value);

}  // namespace berm
