#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/watchdog/trip.h"
#include "policy/model/policy.h"

namespace berm {

// watchdog.reverts and watchdog.edits_per_file.
//
// berm sees a file opened but not written, so it reads what an edit left just before the next one.
class FileLoops {
 public:
  // A digest of a file's content, or nothing if it is not to be had.
  using Fingerprint = std::function<std::optional<uint64_t>(const Target&)>;

  // All that one command does to a file is one edit, until another command starts.
  struct Author {
    pid_t pid = 0;
    uint64_t command = 0;
    uint64_t commands_started = 0;
  };

  FileLoops(const Policy::Watchdog& limits, Fingerprint fingerprint, Trips& trips);

  // git's own changes are neither refused nor counted, since it carries on after a refusal and would leave
  // half a checkout. `by_git` is called only if it matters.
  std::optional<Refusal> review(const Action& action, const Author& author,
                                const std::function<bool()>& by_git, uint64_t now);
  void changed(const Action& action, const Author& author, bool by_git, uint64_t now);
  // The work was committed, so the reverts so far led somewhere.
  void forgive_reverts();

 private:
  struct History {
    std::vector<uint64_t> contents;  // the newest last
    std::vector<uint64_t> reverts;   // times
    std::vector<uint64_t> edits;     // times
    uint64_t edit_count = 0;
    uint64_t edited_at = 0;
    Author editor;
    bool unread = false;   // since the last edit
    bool made = false;     // the file is new in this run
    bool churned = false;  // a program keeps rewriting it
    uint64_t blocked_until = 0;
    std::optional<Trip> trip;

    bool continued_by(const Author& author, const Action& action) const;
  };

  bool enabled() const { return limits_.reverts != kUnlimited || limits_.edits_per_file.limited(); }
  const Target* edited_file(const Action& action) const;
  History& history_of(std::string_view path, uint64_t now);
  void read_content(History& history, const Target& file);
  std::optional<Trip> find_loop(History& history, uint64_t now) const;
  void move_directory(std::string_view from, std::string_view to);

  const Policy::Watchdog limits_;
  const Fingerprint fingerprint_;
  Trips& trips_;
  std::map<std::string, History, std::less<>> files_;
};

}  // namespace berm
