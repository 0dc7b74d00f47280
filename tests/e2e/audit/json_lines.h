#pragma once

#include <nlohmann/json.hpp>

#include "policy/support/text.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {

using Json = nlohmann::json;

inline std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> objects;
  for (const std::string& line : split(text, '\n')) {
    if (!line.empty()) objects.push_back(Json::parse(line));
  }
  return objects;
}

}  // namespace berm::test
