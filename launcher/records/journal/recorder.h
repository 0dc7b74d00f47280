#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "launcher/records/journal/imprint.h"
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
  bool appends = false;  // a kWrite that opens the file for appending and nothing else
  // The change will be made even if something cannot be kept, so record as much as possible.
  bool regardless = false;
  // Whether what it destroys may be given up for room. By default that is so if the run wrote it.
  std::optional<bool> expendable;
  std::function<bool()> gave_up;  // polled during a long copy
};

// Writes a run's journal. Thread-safe. From the first change on it has a thread of its own, which takes each
// changed file's imprint as soon as nobody has it open for writing. Lock order: `pass_mutex_`, `mutex_`, the
// store's.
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

  // Takes the imprints that are due, so that whatever changes those files next is known to be someone else.
  void command_ended();
  // Makes the tree as it is now one that an undo to event `seq` gives exactly. No change may be under way,
  // and every later one must have a later event.
  void checkpoint(uint64_t seq);
  // Lets `undo` change the tree, with the journal complete and of the size that it is given. No change may
  // be under way meanwhile.
  void stand_aside(const std::function<void(uint64_t journal_size)>& undo);

  // A rename out of scratch has failed with EXDEV. What `command` now makes at `path` is taken for a copy.
  void expect_copy(std::string_view origin, std::string_view path, uint64_t command);
  // Adds a kGone entry, unless the path was moved to where the journal has it. Returns whether it did.
  bool note_gone(const Entry& entry);
  // Gives up the largest expendable versions until `bytes` are freed. Returns whether there were any.
  bool free_room(uint64_t bytes) { return store_.free_room(bytes); }
  // What has been given up for room, in escaped sentences.
  std::vector<std::string> evictions() { return store_.evictions(); }

  // Takes the last imprints; of files that are open for writing only if their writers have no more to do.
  // Returns whether anything was ever recorded.
  bool close(bool writers_are_done = true);

 private:
  struct Planned;
  struct Pending;
  class Draft;
  struct Crossing {
    std::string origin;
    std::string path;
    uint64_t command = 0;
    bool begun = false;
  };

  bool is_new_parent(std::string_view directory);
  void settle(const Planned& planned, bool happened);

  // In recorder_imprints.cc.
  void watch();
  void stop_watching();
  size_t take_imprints();
  bool take_imprint(const std::string& path, bool is_last);
  bool is_changing(const std::string& path) const;

  Store store_;
  const uint64_t started_ns_;
  const bool imprints_last_;  // an undo lifts modes, and puts them back only as it ends

  std::mutex pass_mutex_;
  Imprinter imprinter_;
  std::vector<std::string> held_open_;  // their imprints are due, and could not be taken yet

  std::mutex mutex_;
  TouchedPaths touched_;
  std::unordered_set<size_t> parents_;  // hashes of the directories whose time has been recorded
  std::set<Identity> departed_;         // moved into scratch, with a copy kept
  std::deque<Crossing> crossings_;      // the latest few, newest first
  std::set<std::string> origins_;       // in scratch, of what was moved from there
  std::unordered_map<uint64_t, std::unique_ptr<Pending>> pending_;
  uint64_t operations_ = 0;
  uint64_t last_own_id_ = uint64_t{1} << 48;  // for the steps that a checkpoint adds

  std::thread watcher_;
  std::condition_variable wake_;
  bool idle_ = false;
  bool stopped_ = false;
};

}  // namespace berm
