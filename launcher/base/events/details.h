#pragma once

// What some events keep in Event::details.

#include <cstdint>
#include <string>

#include "launcher/base/events/event.h"

namespace berm {

// Both objects as one. Either may be empty.
std::string joined_details(const std::string& first, const std::string& second);

// Of a `request`: "POST example.org:443/v1/charges", escaped.
std::string request_line(const Event& event);

// What models have cost.
struct Spent {
  uint64_t tokens = 0;
  double cost = 0;  // US dollars

  // Adds what a `model` event cost, and ignores any other.
  void add(const Event& event);
  // "$0.42 for 12034 tokens".
  std::string text() const;
};

}  // namespace berm
