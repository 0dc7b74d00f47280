#include "policy/presets/presets.h"

#include "policy/presets/embedded.h"

namespace berm {
namespace {

YamlNode unpack(const EmbeddedNode*& next, const char* text) {
  const EmbeddedNode& packed = *next++;
  YamlNode node{static_cast<YamlNode::Kind>(packed.kind), packed.line, packed.column, text + packed.text};
  node.children.reserve(packed.children);
  while (node.children.size() < packed.children) node.children.push_back(unpack(next, text));
  return node;
}

}  // namespace

std::optional<YamlNode> find_preset(std::string_view name) {
  for (const EmbeddedPreset& preset : embedded_presets()) {
    const EmbeddedNode* next = preset.nodes;
    if (preset.name == name) return unpack(next, preset.text);
  }
  return std::nullopt;
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const EmbeddedPreset& preset : embedded_presets()) names.emplace_back(preset.name);
  return names;
}

}  // namespace berm
