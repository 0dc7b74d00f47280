#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/yaml/document.h"

namespace berm {

// The YAML file of this folder that has this name.
std::optional<YamlNode> find_preset(std::string_view name);

std::vector<std::string> preset_names();

}  // namespace berm
