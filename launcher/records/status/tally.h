#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "launcher/base/events/event.h"
#include "launcher/records/status/result.h"
#include "policy/engine/action.h"

namespace berm {

// What a run has changed and been refused, in bounded memory. Thread-safe.
//
// It counts guarded files as the budgets do, but over the whole run, refills and exempt commands included: a
// file counts once, a rename counts once, and a file that was made and removed again does not count.
class Tally {
 public:
  static constexpr size_t kMaxFiles = 100'000;  // where counting stops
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
  enum class Standing : uint8_t {
    kMade,     // in this run
    kOlder,    // it was there before
    kNewName,  // of an older file, which is counted under the name it had
  };
  struct File {
    uint64_t seq;
    Standing standing;
    std::string name;  // empty once the room for names has run out
  };

  void mark(const Target& end, Standing standing, uint64_t seq);
  // Returns whether an older file has left the path.
  bool vacate(const Target& end, uint64_t seq);
  void note_denial(const Event& event);

  const std::string workspace_;
  mutable std::mutex mutex_;
  std::unordered_map<size_t, File> files_;  // by the hash of the path
  size_t name_bytes_ = 0;
  bool any_change_ = false;
  std::deque<Denial> denials_;
  uint64_t events_ = 0;
  uint64_t refusals_ = 0;
  uint64_t would_deny_ = 0;
};

}  // namespace berm
