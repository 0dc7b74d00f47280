#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "launcher/supervisor/terminal/chooser.h"
#include "launcher/supervisor/terminal/controls.h"

namespace berm::terminal {

// The panel's page for held actions. It shows one at a time, for as long as that one waits.
class QuestionPage {
 public:
  explicit QuestionPage(Controls& controls) : controls_(controls) {}

  // Returns whether a new question is on show.
  bool update(uint64_t now);
  bool is_open() const { return shown_.has_value(); }

  // These need it to be open.
  void press(Key key, uint64_t now);
  Chooser& chooser() { return shown_->chooser; }
  Lines lines(Size size, uint64_t now) const;

 private:
  struct Shown {
    Request request;
    Chooser chooser;
    uint64_t last_seen = 0;
    std::string problem;
  };

  Controls& controls_;
  std::optional<Shown> shown_;
  size_t waiting_ = 0;
};

}  // namespace berm::terminal
