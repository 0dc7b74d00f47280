#include "launcher/records/journal/scratch_watch.h"

#include <dirent.h>

#include <algorithm>
#include <utility>

#include "policy/price/directories.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr size_t kMostSampledDirectories = 32;
constexpr size_t kMostSampledNames = 256;
constexpr size_t kMostWatched = 1024;

FileState state_of(const std::string& path) { return observe({.name = path}).value_or(FileState()); }

// Unlike list_directory(), it takes no longer for a huge directory.
std::map<std::string, bool> first_names(const std::string& directory) {
  std::map<std::string, bool> names;
  DIR* const stream = opendir(directory.c_str());
  if (stream == nullptr) return names;
  for (const dirent* entry; names.size() < kMostSampledNames && (entry = readdir(stream)) != nullptr;) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names[name] = entry->d_type == DT_DIR;
  }
  closedir(stream);
  return names;
}

// Its name now, if it was only renamed within its directory; else "".
std::string new_name_of(const std::string& path, const Identity& identity) {
  const std::string parent(parent_of(path));
  for (const DirectoryEntry& entry : list_directory(parent).value_or(std::vector<DirectoryEntry>())) {
    std::string other = join_path(parent, entry.name);
    if (entry.type == DT_DIR && identity.born_ns != 0 && state_of(other).identity == identity) return other;
  }
  return "";
}

// Python remakes it by itself.
bool is_worth_naming(std::string_view path) { return name_of(path) != "__pycache__"; }

}  // namespace

ScratchWatch::ScratchWatch(const Policy& policy) {
  for (const PathRule& rule : policy.filesystem.rules) {
    if (rule.path_class != PathClass::kScratch || !rule.glob.empty() || rule.base == policy.workspace ||
        !is_within(rule.base, policy.workspace)) {
      continue;
    }
    // Tools drop files from their own directories all the time, so only the loss of a whole one is news.
    const bool is_tools = rule.text.starts_with("**/") || parent_of(rule.base) != policy.workspace ||
                          tool_mark_in(policy, rule.base) != ToolMark::kNone;
    sample(rule.base, is_tools ? 0 : 2);
  }
}

void ScratchWatch::sample(const std::string& directory, int levels) {
  Watched watched{state_of(directory)};
  if (!watched.state.is_directory() || !is_worth_naming(directory)) return;
  if (levels > 0) {
    watched.names = first_names(directory);
    if (watched.names.empty()) return;
  }
  for (const auto& [name, is_directory] : watched.names) {
    if (is_directory && levels > 1 && watched_.size() < kMostSampledDirectories)
      sample(join_path(directory, name), levels - 1);
  }
  watched_[directory] = std::move(watched);
}

void ScratchWatch::watch(const std::string& directory, uint64_t born_before_ns) {
  FileState state = state_of(directory);
  const uint64_t born_ns = state.identity.born_ns;
  const std::lock_guard lock(mutex_);
  if (born_ns != 0 && born_ns < born_before_ns && is_worth_naming(directory) &&
      watched_.size() < kMostWatched)
    watched_.try_emplace(directory, Watched{std::move(state)});
}

std::vector<Entry> ScratchWatch::take_losses() {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> losses;
  // A directory comes before what it holds.
  for (auto each = watched_.begin(); each != watched_.end();) {
    const std::string& directory = each->first;
    Watched& watched = each->second;
    const FileState now = state_of(directory);
    if (now.identity != watched.state.identity) {
      const auto covers = [&](const Entry& loss) { return is_within(directory, loss.path); };
      if (std::ranges::none_of(losses, covers)) {
        losses.push_back({.step = Step::kGone,
                          .path = directory,
                          .destination = new_name_of(directory, watched.state.identity),
                          .state = watched.state});
      }
      each = watched_.erase(each);
      continue;
    }
    if (std::exchange(watched.state.changed_ns, now.changed_ns) != now.changed_ns) {
      std::erase_if(watched.names, [&](const auto& name) {
        const std::string path = join_path(directory, name.first);
        if (state_of(path).exists()) return false;
        if (is_worth_naming(path))
          losses.push_back({.step = Step::kGone,
                            .path = path,
                            .state = {{name.second ? mode_t{S_IFDIR} : mode_t{S_IFREG}}}});
        return true;
      });
    }
    ++each;
  }
  return losses;
}

}  // namespace berm
