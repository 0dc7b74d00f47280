#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/gate.h"
#include "policy/engine/decide.h"
#include "policy/engine/matcher.h"

namespace berm {

// Whether a rename would leave one file with names both inside and outside scratch, so that it could be
// written unseen.
bool splits_links(const Action& action);

// Renaming a directory renames every path beneath it. This checks each of them under its new name, charges
// those that change class, and moves the ledger's entries along.
class TreeMove {
 public:
  // What is older than `started_ns` was there before the run.
  TreeMove(Gate& gate, const Action& action, Caller& caller, uint64_t started_ns);

  Ruling check();
  // The rename happened. Without one of these two, the end of the object gives all its charges back.
  void keep();
  void leave_spent();

 private:
  struct Entry {
    std::string from;
    std::string to;
    Action action;
  };

  struct Charged : Entry {
    Charged(const Entry& entry, const Image& image, Ledger& ledger)
        : Entry(entry), reservation(image, ledger, action) {}

    Reservation reservation;
  };

  Ruling check_tree(std::string_view from, std::string_view to);
  Ruling check_directory(const std::string& from, const std::string& to, const Cursor& from_cursor,
                         const Cursor& to_cursor, bool stays_free);
  Ruling check_entry(Entry& entry);
  Ruling charge(const Entry& entry);
  bool is_new(const Target& target) const;
  Ruling refuse_crossing() const;

  Gate& gate_;
  const Image& image_;
  const Action& action_;
  Caller& caller_;
  const uint64_t started_ns_;
  size_t seen_ = 0;
  std::deque<Charged> charged_;
  std::vector<std::pair<std::string, std::string>> carried_;
};

}  // namespace berm
