#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "policy/engine/action.h"
#include "policy/git/repository.h"
#include "policy/model/policy.h"
#include "policy/price/ground.h"

namespace berm {

// Whether a directory that is no work tree holds one of filesystem.tool_marks, and if that came before its
// other files. mypy writes its mark last, so a late one is a sign too, but too weak to make scratch.
enum class ToolMark : uint8_t { kNone, kLate, kFirst };
ToolMark tool_mark_in(const Policy& policy, const std::string& directory);

// Which of the workspace's directories belong to tools. Each is judged once, before the first change in it,
// so a run cannot make an older directory cheap by putting a mark in it or by ignoring it. Thread-safe.
class Directories {
 public:
  struct Kind {
    PathClass path_class = PathClass::kGuarded;
    Ground ground = Ground::kNone;
  };

  // `speaks` tells whether a repository's ignore rules have a say.
  Directories(const Policy& policy, WorkTrees& repositories, std::function<bool(Repository&)> speaks);

  // Must be told of a change, still classed by the rules alone, before kind_of() is asked about it.
  void before_change(const Action& action);

  // For a guarded path: the most lenient kind among the directories that it is or lies in.
  Kind kind_of(std::string_view path, bool is_directory);

  // Whether git tracks something in a directory that a preset takes for scratch.
  bool is_tracked(std::string_view directory);

 private:
  struct Entry {
    Kind kind;
    bool is_new = false;        // it was not there before the run
    bool is_bare = false;       // and has had no file yet
    bool is_work_tree = false;  // from before the run
  };

  Entry& entry_of(std::string_view directory);
  Kind judge(const std::string& directory, bool is_new, ToolMark mark);
  Kind kind_beneath(std::string_view directory);
  void note_file(std::string_view path, bool is_made);
  void note_move(const Action& action);

  const Policy& policy_;
  WorkTrees& repositories_;
  const std::function<bool(Repository&)> speaks_;
  const bool judges_tools_;
  std::recursive_mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, bool, std::less<>> tracked_;
};

}  // namespace berm
