#pragma once

// A YAML document as a plain tree, with aliases and merge keys already expanded.

#include <cstdint>
#include <string>
#include <vector>

namespace berm {

struct YamlNode {
  enum Kind : uint8_t { kNull, kScalar, kList, kMap };

  Kind kind = kNull;
  int line = 0;  // from 1; 0 if the node comes from no file
  int column = 0;
  std::string text;                // of a scalar; "~" for a null that was written so
  std::vector<YamlNode> children;  // of a map: key, value, key, value. Keys are distinct scalars
};

// Throws Error, as "`name`:line:column: cause", for bad syntax, a duplicate key, a second document, or
// aliases that expand beyond all reason.
YamlNode parse_yaml(const std::string& text, const std::string& name);

}  // namespace berm
