#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/journal/disk.h"
#include "launcher/records/journal/history.h"
#include "launcher/records/journal/short_path.h"

namespace berm {

// Who else has changed a file that is being taken back.
enum class Meddler : uint8_t {
  kNobody,
  kNewcomer,  // it was moved out of scratch, and something else is where it was
  kCommand,   // a part of the run that is not being taken back
  kDuring,    // somebody outside, while the run went on
  kAfter,
};

// One path that differs between a Past and the view that it was rewound from. It points into that Past.
struct Difference {
  ShortPath path;
  // Where `then` is to be found now: `path` itself, another path if it was moved, or none if it is gone.
  ShortPath source;
  ShortPath other_name;  // a path where that file also was, and which it can be linked from
  const PackedFile* then = nullptr;
  FileMode now;
  uint32_t shared = 0;  // equal, and not 0, for the names of one file
  Meddler meddler = Meddler::kNobody;
  bool moved_away = false;    // what is there now is the source of another difference
  bool same_content = false;  // `then` and what is at `source` differ in metadata at most
  bool was_undone = false;    // an undo left it as `then`, so the difference is all the meddler's

  bool is_meddled() const { return meddler != Meddler::kNobody; }
  // Whether a file, and not a directory, was renamed.
  bool moves() const { return then->is_leaf() && source && source != path; }
};

// The tree as it was, found by taking a History's items backwards over a later view. It holds only the paths
// that the items name, and changes nothing on disk.
class Past : public View {
 public:
  Past(const History& history, View& now, Disk& disk, PathPool& paths);
  ~Past() override;

  // Has what the run itself made in scratch go back there too, rather than be removed.
  void return_own_work() { returns_own_work_ = true; }
  // Items are given newest first.
  void rewind(const Item& item);
  // For a step that stays while earlier ones are rewound.
  void pass_over(const Item& item);

  // A file that lost one name may have others, which no step mentions. Searches beneath `root` if so.
  void find_other_names(const std::string& root);

  // In order of path. A moved directory counts as everything in it.
  void for_each_difference(const std::function<void(const Difference&)>& visit);
  // The modification times of the directories whose entries were changed.
  std::map<std::string, int64_t> directory_times();

  File look(const std::string& path) override;
  std::vector<std::string> names_in(const std::string& directory) override;

 private:
  struct Node;
  struct Shared;
  class Comparison;
  enum class Expected : uint8_t { kAbsent, kPresent, kUnknown };
  using Visit = std::function<void(const std::string& path, ShortPath key, Node& node)>;

  Node& slot(std::string_view path);
  Node* find(std::string_view path);
  Node& child(Node& parent, std::string_view parent_path, std::string_view name);
  void prune(std::string_view path);
  PackedFile& file_of(Node& node);
  bool has(Node& node, const Identity& identity);
  bool may_be_linked(const FileState& state) const;
  void put(Node& node, const File& file);
  void walk(const std::string& path, ShortPath key, Node& node, bool reachable, const Visit& visit);
  void search(const std::string& directory, const std::set<Identity>& wanted, size_t& budget);

  // In past_meddling.cc.
  void judge_imprint(const Item& item, const Entry& imprint);
  bool is_back_at(Node& node, const Entry& imprint);
  bool is_same_database(const Entry& imprint);
  void check(const Item& item, const Entry& entry, const std::string& path, Expected expected);

  bool happened(const Entry& entry);
  void vacate(Node& node);
  void undo_write(Node& node, const Item& item, const Entry& entry);
  void undo_metadata(Node& node, File old);
  void undo_delete(Node& node, File old);
  void undo_link(Node& node, const Entry& entry);
  void undo_create(const Item& item, const Entry& entry);
  void undo_arrival(const Item& item, const Entry& entry);
  void block(Node& node);
  void undo_rename(const Item& item, const Entry& entry);

  const History& history_;
  View& now_;
  Disk& disk_;
  PathPool& paths_;
  bool returns_own_work_ = false;
  std::unique_ptr<Node> root_;
  std::vector<Shared> shared_;  // a Node's `shared` counts from 1
  std::map<Identity, uint32_t> by_identity_;
  std::deque<ShortPath> vacated_;                               // paths of `now_` that were not there yet
  std::map<ShortPath, Meddler, std::less<>> vacated_meddlers_;  // of those that have one
  std::map<std::string, uint64_t> undone_;  // how an undo left the paths that have changed since
};

}  // namespace berm
