#pragma once

// What plan.cc and plan_units.cc share.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/journal/plan.h"
#include "launcher/records/journal/repositories.h"

namespace berm {

class Planner {
 public:
  Planner(const History& history, const UndoOptions& options, Disk& disk, UndoPlan& plan);

  void make();

 private:
  using Part = Repositories::Part;
  // Steps that are taken together or not at all.
  using Unit = std::vector<PlannedDifference*>;
  using Partners = std::pair<PlannedDifference*, PlannedDifference*>;

  void rewind();
  void add(const Difference& difference);
  void link_steps();
  Unit partners_of(PlannedDifference& step) const;
  void select();
  bool is_mentioned(const std::string& path) const;
  std::string shown(const std::string& path) const;
  void skip(PlannedDifference& step, const std::string& reason, bool needs_force);
  void judge(PlannedDifference& step);
  bool spread();
  void keep_returned_files();
  void check_parent(PlannedDifference& step);
  void check_emptied(PlannedDifference& step);
  std::map<std::string, int64_t> directory_times();

  // In plan_units.cc.
  void find_databases();
  Unit steps_of_database(const std::string& path);
  std::map<std::string, uint64_t> first_changes();
  void judge_units();
  void judge_database(const std::string& path, uint64_t since_ns);
  void judge_repository(const std::string& directory, const Unit& unit, uint64_t since_ns);
  std::string find_stranger(const std::string& directory, uint64_t since_ns);

  const History& history_;
  const UndoOptions& options_;
  Disk& disk_;
  UndoPlan& plan_;
  Steps& steps_;
  Past& past_;
  Repositories repositories_;
  std::set<std::string> databases_;
  std::deque<Partners> partners_;                 // sorted, and each both ways round
  std::map<std::string, Unit> repository_units_;  // by git directory
  std::vector<PlannedDifference*> stopped_;
};

}  // namespace berm
