#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "launcher/base/events/event.h"
#include "launcher/gate/changed_files.h"
#include "launcher/records/status/result.h"
#include "policy/engine/action.h"

namespace berm {

// What a run has changed and been refused, in bounded memory. Thread-safe.
class Tally {
 public:
  static constexpr size_t kMaxNameBytes = 1 << 20;
  static constexpr size_t kMaxListed = 1000;
  static constexpr size_t kMaxDenials = 20;

  explicit Tally(std::string workspace) : workspace_(std::move(workspace)) {}

  // Every event.
  void observe(const Event& event);
  // A change that happened, as event `seq`.
  void changed(const Action& action, uint64_t seq);
  // Both of those for a stored event, which says less than an Action does.
  void replay(const Event& event);

  // Fills in the files and refusals that came after event `after`.
  void fill(RunStatus& status, uint64_t after = 0) const;
  // Whether anything was changed, counted or not.
  bool any_change() const;

 private:
  void note(std::deque<Denial>& denials, const Event& event) const;

  const std::string workspace_;
  mutable std::mutex mutex_;
  ChangedFiles files_{kMaxNameBytes, workspace_};
  bool any_change_ = false;
  std::deque<Denial> denials_;
  std::deque<Denial> probes_;
  Spent spent_;
  uint64_t events_ = 0;
  uint64_t turn_ = 0;
  uint64_t refusals_ = 0;
  uint64_t would_deny_ = 0;
};

}  // namespace berm
