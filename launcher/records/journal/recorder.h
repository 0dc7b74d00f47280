#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "launcher/records/journal/store.h"
#include "launcher/records/journal/touched.h"
#include "policy/engine/action.h"

namespace berm {

// A change that is about to be made.
struct Operation {
  struct End {
    std::string_view path;  // absolute and real
    int directory = -1;     // its parent, if the caller has pinned it
    bool recorded = true;   // false for scratch, and for a file with no name
  };

  uint64_t id = 0;     // unique, from 1
  Op op = Op::kWrite;  // kCreate only if the name is free
  End target;
  End destination;
  uint64_t command = 0;
  // The change will be made even if something cannot be kept, so record as much as possible.
  bool regardless = false;
  std::function<bool()> gave_up;  // polled during a long copy
};

// Writes a run's journal. Thread-safe.
class Recorder {
 public:
  Recorder(const std::string& run_directory, StoreOptions options);
  // Without close(), leaves the journal as a kill would.
  ~Recorder();

  // Keeps what the operation would destroy and records it. On failure the change must not be made, unless it
  // is `regardless`.
  std::optional<KeepFailure> record(const Operation& operation);
  // `error` is 0 if the change happened. An id that was not recorded is ignored.
  void finish(uint64_t id, uint64_t seq, int error);
  // Seals the paths that were changed. Returns whether anything was ever recorded.
  bool close();

 private:
  struct Planned;
  struct Pending;
  class Draft;

  bool is_new_parent(std::string_view directory);
  void settle(const Planned& planned, bool happened);
  void beat();
  void stop_beating();

  Store store_;

  std::mutex mutex_;
  TouchedPaths touched_;
  std::unordered_set<size_t> parents_;  // hashes of the directories whose time has been recorded
  std::unordered_map<uint64_t, std::unique_ptr<Pending>> pending_;

  std::thread heart_;
  std::condition_variable stopping_;
  bool stopped_ = false;
};

}  // namespace berm
