#pragma once

// The syntax that both directions of a terminal share (ECMA-48). libvterm was passed over: these bytes are
// the run's to choose and are read in the supervisor, and its 0.1 overruns an array on a long SGR.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm::terminal {

inline constexpr char kEsc = '\x1b';

struct Piece {
  enum class Kind : uint8_t {
    kUnfinished,   // more bytes are needed to tell
    kText,         // whole characters, not all of them valid
    kControl,      // one byte
    kEscape,       // ESC, any intermediates, and a final byte
    kCsi,          // ESC [ and so on
    kStringStart,  // the two bytes that open an OSC, DCS, APC, PM or SOS
    kMalformed,    // broken off, or longer than any real sequence
  };
  Kind kind = Kind::kUnfinished;
  size_t size = 0;
};

// `bytes` is not empty.
Piece first_piece(std::string_view bytes);

// How much of `bytes`, which continue a string, is its content. BEL, CAN, SUB or ESC ends it.
size_t string_content(std::string_view bytes);

std::string utf8_of(char32_t character);

struct Csi {
  // `sequence` is a piece of kind kCsi.
  explicit Csi(std::string_view sequence);

  // A parameter, or one of the parts that colons divide it into. `otherwise` if it is left out.
  int number(size_t index, int otherwise = 0, size_t part = 0) const;
  // A parameter for which 0 means 1.
  int count(size_t index = 0) const;

  // All but the parameters: "m", "?h", " q".
  std::string name;
  std::vector<std::vector<int>> parameters;  // -1 where left out
};

// ESC [ `body`.
std::string csi(std::string_view body);
// Rows and columns count from 0.
std::string cursor_to(size_t row, size_t column);

}  // namespace berm::terminal
