#include <algorithm>

#include "launcher/records/journal/past_nodes.h"
#include "policy/support/paths.h"

namespace berm {

// `reachable` is false beneath what was no directory then. A file there that the journal brings back means
// that its directory has gone since; one that is merely on disk is somebody else's.
void Past::walk(const std::string& path, ShortPath key, Node& node, bool reachable, const Visit& visit) {
  if (!reachable && node.home) return;
  visit(path, key, node);
  if (node.is_directory() && node.home && node.home != path) {
    for (const std::string& name : now_.names_in(node.home.text())) child(node, path, name);
  }
  if (!node.children) return;
  for (auto& [name, each] : *node.children)
    walk(join_path(path, name.name()), name, each, node.is_directory(), visit);
}

std::map<std::string, int64_t> Past::directory_times() {
  std::map<std::string, int64_t> times;
  walk("/", root_->home, *root_, true, [&](const std::string& path, ShortPath /*key*/, Node& node) {
    if (node.timed && node.is_directory()) times.emplace(path, node.own.unpacked().state.modified_ns);
  });
  return times;
}

void Past::find_other_names(const std::string& root) {
  if (shared_.empty()) return;
  std::vector<uint64_t> names(shared_.size());
  std::vector<bool> on_disk(shared_.size());
  walk("/", root_->home, *root_, true, [&](const std::string& /*path*/, ShortPath /*key*/, Node& node) {
    // The walk meets more such files in directories that were moved.
    names.resize(shared_.size());
    on_disk.resize(shared_.size());
    if (node.shared == 0) return;
    ++names[node.shared - 1];
    if (node.home) on_disk[node.shared - 1] = true;
  });
  std::set<Identity> wanted;
  for (size_t i = 0; i < names.size(); ++i) {
    const FileState state = shared_[i].file->unpacked().state;
    if (names[i] > 0 && names[i] < state.links && !on_disk[i]) wanted.insert(state.identity);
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
  explicit Comparison(Past& past) : past_(past), left_(past.vacated_) {
    past_.walk("/", past_.root_->home, *past_.root_, true,
               [&](const std::string& path, ShortPath key, Node& node) {
                 if (!node.exists()) return;
                 places_.push_back({key == path ? key : past_.paths_.add(path), &node});
                 if (node.shared != 0) names_.push_back(places_.back());
                 if (!node.home || node.home == path) return;
                 moved_.push_back(node.home);
                 left_.push_back(node.home);
               });
    for (const ShortPath home : left_) places_.push_back({home, past_.find(home.text())});
    std::sort(moved_.begin(), moved_.end());
    std::sort(left_.begin(), left_.end());
    std::sort(places_.begin(), places_.end(), [](const Place& a, const Place& b) { return a.path < b.path; });
    std::sort(names_.begin(), names_.end(), [](const Place& a, const Place& b) {
      return a.node->shared != b.node->shared ? by_file(a, b) : a.path < b.path;
    });
  }

  void for_each(const std::function<void(const Difference&)>& visit) {
    for (ShortPath last; !places_.empty(); places_.pop_front()) {
      const Place place = places_.front();
      if (std::exchange(last, place.path) == place.path) continue;
      Difference difference{.path = place.path};
      if (differs(place.node, difference)) visit(difference);
    }
  }

 private:
  struct Place {
    ShortPath path;
    Node* node;
  };

  static bool by_file(const Place& a, const Place& b) { return a.node->shared < b.node->shared; }

  bool is_moved(ShortPath path) const { return std::binary_search(moved_.begin(), moved_.end(), path); }

  bool differs(Node* node, Difference& difference) {
    static const PackedFile kAbsent;
    const ShortPath path = difference.path;
    const File now = past_.now_.look(path.text());
    difference.then = node != nullptr ? &past_.file_of(*node) : &kAbsent;
    const File then = difference.then->unpacked();
    if (!now.state.exists() && !then.state.exists()) return false;
    difference.now = now.state;
    difference.moved_away = is_moved(path);
    if (node != nullptr) {
      difference.source = node->home;
      difference.shared = node->shared;
      difference.meddler = node->meddler;
    }

    const bool stays_directory = now.state.is_directory() && then.state.is_directory();
    const bool known = difference.source == path || std::binary_search(left_.begin(), left_.end(), path);
    if (const auto vacated = past_.vacated_meddlers_.find(path); vacated != past_.vacated_meddlers_.end())
      difference.meddler = std::max(difference.meddler, vacated->second);
    if (now.state.exists() && !known && !stays_directory && !difference.is_meddled())
      difference.meddler = Meddler::kAfter;
    if (const auto undone = past_.undone_.find(path.text()); undone != past_.undone_.end())
      difference.was_undone = difference.is_meddled() && undone->second == outline_of(then.state);

    difference.same_content = stays_directory;
    if (stays_directory) return !same_metadata(now.state, then.state);
    if (!then.state.is_leaf()) return true;
    if (difference.source) {
      difference.same_content = past_.disk_.same_content(
          difference.source == path ? now : past_.now_.look(difference.source.text()), then);
    } else if (has_its_names({path, node}, now, then) && past_.disk_.same_content(now, then)) {
      difference.source = path;
      difference.same_content = true;
    }
    if (!difference.source) difference.other_name = first_name({path, node});
    return difference.source != path || !difference.same_content || !same_metadata(now.state, then.state);
  }

  // Whether the file that is there now could stand in for the old one, as far as hard links go.
  bool has_its_names(const Place& place, const File& now, const File& then) {
    if (!now.state.is_leaf() || is_moved(place.path)) return false;
    const auto [first, last] = std::equal_range(names_.begin(), names_.end(), place, by_file);
    const auto count = std::max<uint64_t>(last - first, 1);
    if (now.state.links != count && now.state.identity != then.state.identity) return false;
    return count == 1 || std::all_of(first, last, [&](const Place& name) {
             return !is_moved(name.path) &&
                    past_.now_.look(name.path.text()).state.identity == now.state.identity;
           });
  }

  // The name that the file's other names are linked from: one that it still has, if there is one.
  ShortPath first_name(const Place& place) {
    const auto [first, last] = std::equal_range(names_.begin(), names_.end(), place, by_file);
    if (first == last) return {};
    const auto kept = std::find_if(first, last, [](const Place& name) { return bool{name.node->home}; });
    const ShortPath name = (kept != last ? kept : first)->path;
    return name == place.path ? ShortPath() : name;
  }

  Past& past_;
  std::deque<Place> places_;
  std::deque<Place> names_;      // of the files that may have several
  std::deque<ShortPath> left_;   // the paths whose present files were not there then
  std::deque<ShortPath> moved_;  // those of them that were somewhere else
};

void Past::for_each_difference(const std::function<void(const Difference&)>& visit) {
  Comparison(*this).for_each(visit);
}

}  // namespace berm
