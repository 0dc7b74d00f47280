#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "launcher/supervisor/terminal/sequence.h"

namespace berm::terminal {

// How a terminal writes the next character: what SGR sets, the hyperlink, and the character set.
struct Pen {
  struct Colour {
    enum class Kind : uint8_t { kDefault, kNamed, kIndexed, kDirect };
    Kind kind = Kind::kDefault;
    uint8_t values[3] = {};  // a named colour's first is its SGR code
    bool operator==(const Colour&) const = default;
  };

  void apply(const Csi& sgr);
  // What makes a terminal that has `before` write with this pen.
  std::string after(const Pen& before) const;
  bool operator==(const Pen&) const = default;

  uint64_t attributes = 0;  // a bit for each SGR code that is in force
  uint8_t underline = 0;    // its style
  Colour foreground, background, underline_colour;
  bool draws_lines = false;                 // DEC's special graphics
  std::shared_ptr<const std::string> link;  // the content of its OSC 8
};

}  // namespace berm::terminal
