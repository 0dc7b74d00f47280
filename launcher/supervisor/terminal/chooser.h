#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/printing/lines.h"
#include "launcher/supervisor/terminal/keyboard.h"

namespace berm::terminal {

// A choice that only a person who is looking at it can make: a key to pick, and then Enter. Anything that
// looks like typing meant for the program goes back to the first option, which is always "no", and makes the
// chooser deaf until the keyboard has been quiet for a while.
class Chooser {
 public:
  struct Option {
    Key key;
    std::string text;
  };

  static constexpr uint64_t kTimeToReadNs = 500'000'000;
  static constexpr uint64_t kQuietNs = 1'000'000'000;

  explicit Chooser(std::vector<Option> options) : options_(std::move(options)) {}

  // Returns the key of the option, once one is chosen. Esc chooses the first.
  std::optional<Key> press(Key key, uint64_t now);
  // For input that was no single key.
  void distrust(uint64_t now);
  // The person cannot have seen the choice before now.
  void wait_for_reader(uint64_t now);

  // The options, and a line of help.
  Lines lines(uint64_t now) const;

 private:
  std::vector<Option> options_;
  size_t picked_ = 0;
  uint64_t deaf_until_ = 0;
  uint64_t word_until_ = 0;  // another letter before then makes a word with the last
  bool ignored_ = false;
};

}  // namespace berm::terminal
