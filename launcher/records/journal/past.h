#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/journal/disk.h"
#include "launcher/records/journal/history.h"

namespace berm {

// One path that differs between a Past and the view that it was rewound from.
struct Difference {
  std::string path;
  File now;
  File then;
  // Where `then` is to be found now: `path` itself, another path if it was moved, or "" if it is gone.
  std::string source;
  const void* shared = nullptr;  // equal for the names of one file
  std::string other_name;        // a path where that file also was, and which it can be linked from
  bool moved_away = false;       // `now` is the source of another difference
  bool same_content = false;     // `then` and what is at `source` differ in metadata at most
  bool changed_later = false;    // by someone else, after the run
};

// The tree as it was, found by taking a journal's steps backwards over a later view. It holds only the paths
// that the steps name, and changes nothing on disk.
class Past : public View {
 public:
  Past(View& now, Disk& disk);
  ~Past() override;

  // Call before rewinding a chapter from its end, to have `changed_later` judged.
  void check_against(const Chapter& chapter);
  void rewind(const Chapter& chapter, const Chapter::Item& item);
  // Both of those, for the items from event `seq` on.
  void rewind_to(const Chapter& chapter, uint64_t seq);

  // A file that lost one name may have others, which no step mentions. Searches beneath `root` if so.
  void find_other_names(const std::string& root);

  // In order of path. A moved directory counts as everything in it.
  std::vector<Difference> differences();
  // The modification times of the directories whose entries were changed.
  std::map<std::string, int64_t> directory_times();

  File look(const std::string& path) override;
  std::vector<std::string> names_in(const std::string& directory) override;

 private:
  struct Object;
  struct Node;
  class Comparison;
  enum class Expected : uint8_t { kAbsent, kPresent, kUnknown };
  using Nodes = std::map<std::string, Node*>;

  std::unique_ptr<Node>& slot(std::string_view path);
  std::unique_ptr<Node>& child(Node& parent, std::string_view name);
  Nodes all_nodes();
  void gather(const std::string& path, Node& node, bool reachable, Nodes& nodes);
  void search(const std::string& directory, const std::set<Identity>& wanted, size_t& budget);

  bool holds(const Entry& seal, const File& file);
  void check(Node& node, Expected expected);
  bool happened(const Entry& entry);
  void vacate(Node& node);
  std::shared_ptr<Object> make_object(File file);
  void undo_write(Node& node, File old);
  void undo_metadata(Node& node, File old);
  void undo_delete(Node& node, File old);
  void undo_rename(const Entry& entry, bool certain);

  View& now_;
  Disk& disk_;
  std::unique_ptr<Node> root_;
  std::map<Identity, std::shared_ptr<Object>> objects_;
  std::map<std::string, bool> vacated_;  // paths of `now_` that were not there yet, and if they changed later
  const Chapter* checking_ = nullptr;
};

}  // namespace berm
