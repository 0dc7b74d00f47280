#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "launcher/records/journal/format.h"
#include "policy/support/fd.h"

namespace berm {

// A step that did not fail, or an imprint, by its place in a journal.
struct Item {
  uint64_t offset : 40 = 0;
  uint64_t chapter : 22 = 0;  // its index in the History
  uint64_t certain : 1 = 0;   // 0 if its outcome never came, so that it may or may not have happened
  uint64_t is_imprint : 1 = 0;
  // Of its event or, if it has none, of the next item that has. An imprint has that of the step before it.
  uint64_t seq = 0;
};

// The journal of one run or one undo, read back. Entries stay on disk until they are asked for.
class Chapter {
 public:
  // Paths in the record's workspace are given as in `workspace`. Throws Error if the journal cannot be read
  // or is of a newer format.
  Chapter(RunRecord record, std::string workspace);

  Entry entry_at(uint64_t offset) const;

  RunRecord run;
  std::string store;
  std::deque<Item> items;        // in the order recorded
  std::vector<Identity> linked;  // the files that had more than one name at some step
  std::vector<Entry> gone;
  std::string damage;              // an escaped sentence, or ""; the items are those that are sound
  bool changes_workspace = false;  // it moved or removed the workspace's own directory
  bool live = false;
  bool closed = false;
  uint64_t ended_ns = 0;  // on the clock of file times; for a killed run, the latest that it can have been

 private:
  std::string_view bytes_at(uint64_t offset, uint64_t size) const;
  std::optional<Entry> read_at(uint64_t& offset) const;
  uint64_t read_header();
  void read_entries(uint64_t offset);
  void number_items();
  void note_damage(const std::string& what);

  std::string workspace_;
  int format_ = kJournalFormat;
  Fd file_;  // closed if the window holds all of it
  uint64_t size_ = 0;
  mutable std::string window_;
  mutable uint64_t window_offset_ = 0;
};

}  // namespace berm
