#include <algorithm>
#include <unordered_map>

#include "launcher/records/journal/past_nodes.h"
#include "policy/support/paths.h"

namespace berm {

// `reachable` is false beneath what was no directory then. A file there that the journal brings back means
// that its directory has gone since; one that is merely on disk is somebody else's.
void Past::gather(const std::string& path, Node& node, bool reachable, Nodes& nodes) {
  if (!reachable && !node.home.empty()) return;
  nodes.emplace(path, &node);
  if (node.is_directory() && !node.home.empty() && node.home != path) {
    for (const std::string& name : now_.names_in(node.home)) child(node, name);
  }
  for (const auto& [name, each] : node.children)
    gather(join_path(path, name), *each, node.is_directory(), nodes);
}

Past::Nodes Past::all_nodes() {
  Nodes nodes;
  gather("/", *root_, true, nodes);
  return nodes;
}

std::map<std::string, int64_t> Past::directory_times() {
  std::map<std::string, int64_t> times;
  for (const auto& [path, node] : all_nodes()) {
    if (node->timed && node->is_directory()) times.emplace(path, node->object->state.modified_ns);
  }
  return times;
}

void Past::find_other_names(const std::string& root) {
  std::unordered_map<const Object*, uint64_t> names;
  std::set<const Object*> on_disk;
  for (const auto& [path, node] : all_nodes()) {
    if (!node->object || node->is_directory() || node->object->state.links < 2) continue;
    ++names[node->object.get()];
    if (!node->home.empty()) on_disk.insert(node->object.get());
  }
  std::set<Identity> wanted;
  for (const auto& [object, count] : names) {
    if (count < object->state.links && !on_disk.contains(object)) wanted.insert(object->state.identity);
  }
  size_t budget = 200'000;
  if (!wanted.empty()) search(root, wanted, budget);
}

void Past::search(const std::string& directory, const std::set<Identity>& wanted, size_t& budget) {
  for (const std::string& name : now_.names_in(directory)) {
    if (budget == 0) return;
    --budget;
    const std::string path = join_path(directory, name);
    const FileState state = now_.look(path).state;
    if (state.is_directory()) search(path, wanted, budget);
    if (state.is_leaf() && wanted.contains(state.identity)) slot(path);
  }
}

class Past::Comparison {
 public:
  explicit Comparison(Past& past) : past_(past), nodes_(past.all_nodes()), vacated_(past.vacated_) {
    for (const auto& [path, node] : nodes_) {
      if (!node->object) continue;
      if (!node->is_directory()) names_[node->object.get()].push_back(path);
      if (node->home.empty() || node->home == path) continue;
      moved_.insert(node->home);
      vacated_.try_emplace(node->home, false);
    }
    for (const auto& [home, changed] : vacated_) nodes_.try_emplace(home, past_.slot(home).get());
  }

  std::vector<Difference> all() {
    std::vector<Difference> differences;
    for (const auto& [path, node] : nodes_) {
      if (auto difference = compare(path, *node)) differences.push_back(std::move(*difference));
    }
    return differences;
  }

 private:
  std::optional<Difference> compare(const std::string& path, const Node& node) {
    const auto vacated = vacated_.find(path);
    const bool known = node.home == path || vacated != vacated_.end();
    if (!node.object && !known) return std::nullopt;
    Difference difference{.path = path, .now = past_.now_.look(path), .source = node.home};
    const File& now = difference.now;
    if (node.object) difference.then = *node.object;
    const File& then = difference.then;
    if (!now.state.exists() && !then.state.exists()) return std::nullopt;

    const bool stays_directory = now.state.is_directory() && then.state.is_directory();
    difference.moved_away = moved_.contains(path);
    difference.changed_later = node.changed_later || (vacated != vacated_.end() && vacated->second) ||
                               (now.state.exists() && !known && !stays_directory);
    if (stays_directory) {
      difference.same_content = true;
      return same_metadata(now.state, then.state) ? std::nullopt : std::optional(std::move(difference));
    }
    if (!then.state.is_leaf()) return difference;

    difference.shared = node.object.get();
    if (!node.home.empty()) {
      difference.same_content =
          past_.disk_.same_content(node.home == path ? now : past_.now_.look(node.home), then);
    } else if (has_its_names(node, now) && past_.disk_.same_content(now, then)) {
      difference.source = path;
      difference.same_content = true;
    }
    if (difference.source == path && difference.same_content && same_metadata(now.state, then.state)) {
      return std::nullopt;
    }
    if (difference.source.empty()) difference.other_name = first_name(node, path);
    return difference;
  }

  // Whether the file that is there now could stand in for the old one, as far as hard links go.
  bool has_its_names(const Node& node, const File& now) {
    if (!now.state.is_leaf()) return false;
    const std::vector<std::string>& names = names_[node.object.get()];
    if (now.state.links != names.size() && !node.has(now.state.identity)) return false;
    return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
      return !moved_.contains(name) &&
             (names.size() == 1 || past_.now_.look(name).state.identity == now.state.identity);
    });
  }

  // The name that the file's other names are linked from: one that it still has, if there is one.
  std::string first_name(const Node& node, const std::string& path) {
    const std::vector<std::string>& names = names_[node.object.get()];
    const auto kept = std::find_if(names.begin(), names.end(),
                                   [&](const std::string& name) { return !nodes_[name]->home.empty(); });
    const std::string& first = kept != names.end() ? *kept : names.empty() ? path : names.front();
    return first == path ? "" : first;
  }

  Past& past_;
  Nodes nodes_;
  std::map<std::string, bool> vacated_;
  std::set<std::string> moved_;
  std::unordered_map<const Object*, std::vector<std::string>> names_;
};

std::vector<Difference> Past::differences() { return Comparison(*this).all(); }

}  // namespace berm
