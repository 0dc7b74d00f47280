#pragma once

// The form in which embed/main.cc writes the presets into the binary.

#include <cstdint>
#include <span>

namespace berm {

// A YamlNode. Its children follow it, each with its own.
struct EmbeddedNode {
  uint8_t kind;
  uint16_t line;
  uint16_t column;
  uint16_t children;
  uint32_t text;  // an offset into the preset's `text`
};

struct EmbeddedPreset {
  const char* name;
  const EmbeddedNode* nodes;
  const char* text;
};

std::span<const EmbeddedPreset> embedded_presets();

}  // namespace berm
