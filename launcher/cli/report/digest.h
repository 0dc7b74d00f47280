#pragma once

// A run's events, boiled down to what one page can show. Every string here is escaped.

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "launcher/records/audit/command_spans.h"
#include "launcher/records/audit/reader.h"
#include "launcher/records/turns/turn_list.h"

namespace berm {

struct RunDigest {
  static constexpr size_t kMaxRows = 500;  // of any table
  static constexpr size_t kSlices = 400;

  struct Line {
    uint64_t seq;
    Outcome verdict;
    std::string action;
    std::string subject;
  };
  // What happened in a CommandSpan.
  struct Activity {
    uint64_t events = 0;
    uint64_t changes = 0;
    uint64_t users_changes = 0;  // to the user's files
    uint64_t turn = 0;           // in which it began
    uint64_t refusals = 0;
    std::vector<Line> lines;  // its first events
  };
  // An equal share of the run's time.
  struct Slice {
    struct Use {
      uint64_t peak = 0;
      uint64_t last = 0;
    };
    bool seen = false;
    bool refused = false;
    Use files;
    Use deletes;
  };
  struct Host {
    uint64_t allowed = 0;
    uint64_t refused = 0;
  };
  // An event and the repeats of it.
  struct Entry {
    uint64_t time_ns = 0;
    Outcome verdict = Outcome::kAllowed;
    std::string rule;
    std::string text;
    uint64_t count = 1;
  };
  // The events that found no room are counted.
  struct Table {
    std::vector<Entry> entries;
    std::unordered_map<std::string, size_t> index;
    uint64_t left_out = 0;
  };

  RunDigest(std::string run_workspace, uint64_t run_start_ns, uint64_t run_end_ns);

  void add(const AuditEvent& event);
  // How far into the run a time lies, from 0 to 1.
  double position(uint64_t time_ns) const;

  std::string workspace;
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t events = 0;
  std::vector<Turn> turns;  // of an attended run
  CommandSpans spans;
  std::vector<Activity> activities;  // one for each span
  size_t lines_kept = 0;
  std::vector<Slice> slices;
  std::map<std::string, Host> hosts;
  uint64_t connects_left_out = 0;
  Table refusals;
  Table approvals;  // and grants
};

}  // namespace berm
