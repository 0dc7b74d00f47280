#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/gate/gauges.h"
#include "launcher/guards/approvals/request.h"

namespace berm::terminal {

enum class Choice : uint8_t { kNo, kOnce, kForTurn, kAlways };

// What the panel shows of a run and does to it. All text is escaped, and answer() and the slow calls may
// throw Error. turns(), diff() and rewind() are called on a thread of their own, and the rest on the relay's.
class Controls {
 public:
  struct Turn {
    uint64_t number = 0;
    std::string text;
    bool has_changes = false;  // that are not yet taken back
  };
  struct Overview {
    std::string title;
    std::vector<Gauge> budgets;
    std::string spend;  // empty if none is metered
  };

  virtual ~Controls() = default;

  // Oldest first.
  virtual std::vector<Request> held() = 0;
  // What "always here" would remember, or "" if this request has no lasting form.
  virtual std::string lasting_form(const Request& request) = 0;
  virtual void answer(const Request& request, Choice choice) = 0;

  virtual Overview overview() = 0;
  // Those worth listing, newest first.
  virtual std::vector<Turn> turns() = 0;
  virtual std::vector<std::string> diff(uint64_t turn) = 0;
  virtual std::vector<std::string> rewind(uint64_t turn, bool dry_run) = 0;
  virtual void stop() = 0;
};

}  // namespace berm::terminal
