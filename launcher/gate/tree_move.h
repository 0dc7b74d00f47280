#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/engine/decide.h"
#include "policy/engine/matcher.h"

namespace berm {

struct Run;

// Whether a rename would leave one file with names both inside and outside scratch, so that it could be
// written unseen.
bool splits_links(const Action& action);

// Renaming a directory renames every path beneath it. This checks each of them under its new name, charges
// those that change class, and moves the ledger's entries along.
class TreeMove {
 public:
  TreeMove(Run& run, const Action& action, Caller& caller);

  // If it refuses, settle(false) must still follow.
  Ruling check();
  void settle(bool succeeded);

 private:
  struct Entry {
    std::string from;
    std::string to;
    Action action;
    Verdict verdict;
  };

  Ruling check_tree(std::string_view from, std::string_view to);
  Ruling check_directory(const std::string& from, const std::string& to, const Cursor& from_cursor,
                         const Cursor& to_cursor);
  Ruling check_entry(Entry& entry);
  Ruling charge(const Entry& entry);
  bool is_new(const Target& target) const;
  Ruling refuse_crossing() const;

  Run& run_;
  const Image& image_;
  const Action& action_;
  Caller& caller_;
  size_t seen_ = 0;
  std::deque<Entry> charged_;
  std::vector<std::pair<std::string, std::string>> carried_;
};

}  // namespace berm
