#include "launcher/supervisor/terminal/chooser.h"

#include <algorithm>

#include "launcher/supervisor/terminal/sequence.h"

namespace berm::terminal {

void Chooser::distrust(uint64_t now) {
  picked_ = 0;
  deaf_until_ = std::max(deaf_until_, now + kQuietNs);
  ignored_ = true;
}

void Chooser::wait_for_reader(uint64_t now) { deaf_until_ = std::max(deaf_until_, now + kTimeToReadNs); }

std::optional<Key> Chooser::press(Key key, uint64_t now) {
  const auto named = std::ranges::find(options_, key, &Option::key);
  const bool listens = now >= deaf_until_;
  if (listens && key == kKeyEnter) return options_[picked_].key;
  if (listens && (key == kKeyEscape || key == '\x03')) return options_[0].key;
  if (listens && key == kKeyUp) {
    picked_ -= std::min<size_t>(picked_, 1);
  } else if (listens && key == kKeyDown) {
    picked_ = std::min(picked_ + 1, options_.size() - 1);
  } else if (listens && named != options_.end() && now >= word_until_) {
    picked_ = named - options_.begin();
    word_until_ = now + kTimeToReadNs;
  } else {
    distrust(now);
  }
  return std::nullopt;
}

Lines Chooser::lines(uint64_t now) const {
  const bool listens = now >= deaf_until_;
  Lines lines;
  for (const Option& option : options_) {
    const bool picked = &option == &options_[picked_];
    lines.push_back(
        {(picked ? "> " : "  ") + utf8_of(option.key) + "  " + option.text, !listens ? Style::kFaint
                                                                            : picked ? Style::kAlert
                                                                                     : Style::kPlain});
  }
  lines.push_back({listens    ? "Pick with a letter or the arrows, then press Enter. Esc is no."
                   : ignored_ ? "Typing and pasting do not answer this. Wait a moment..."
                              : "One moment...",
                   Style::kBar});
  return lines;
}

}  // namespace berm::terminal
