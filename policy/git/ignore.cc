#include "policy/git/ignore.h"

#include <sys/stat.h>

#include "policy/git/plain_file.h"
#include "policy/git/wildmatch.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxIgnoreFileSize = 100 << 20;

// Drops the spaces at the end that no backslash quotes.
void trim(std::string& line) {
  size_t end = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ' ') continue;
    if (line[i] == '\\' && i + 1 < line.size()) ++i;
    end = i + 1;
  }
  line.resize(end);
}

// Most patterns end in a plain character, which rules most names out.
bool ends_differently(std::string_view pattern, std::string_view name) {
  const char last = pattern.back();
  return last != '*' && last != '?' && last != ']' && (last | 0x20) != (name.back() | 0x20);
}

}  // namespace

GitIgnore::GitIgnore(const GitLayout& layout, const GitConfig& config)
    : layout_(layout),
      fold_case_(config.is_true("core.ignorecase")),
      index_(layout.git_dir, config.hash_size(), fold_case_) {
  const auto named = config.get("core.excludesfile");
  read_patterns(named ? git_config_path(*named, layout.work_tree) : git_user_file("ignore"), 0,
                top_.patterns);
  read_patterns(join_path(layout.common_dir, "info/exclude"), 0, top_.patterns);
  read_patterns(join_path(layout.work_tree, ".gitignore"), O_NOFOLLOW, top_.patterns);
}

void GitIgnore::read_patterns(const std::string& file, int flags, std::vector<Pattern>& patterns) {
  std::string text = read_plain_file(file, kMaxIgnoreFileSize, flags).value_or("");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  for (std::string& line : split(text, '\n')) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.starts_with('#')) continue;
    line.resize(std::min(line.find('\0'), line.size()));
    trim(line);
    Pattern pattern{.negated = line.starts_with('!'), .only_directories = line.ends_with('/')};
    if (pattern.negated) line.erase(0, 1);
    if (pattern.only_directories) line.pop_back();
    pattern.anchored = line.find('/') != std::string::npos;
    pattern.text = line.substr(line.starts_with('/') ? 1 : 0);
    if (!pattern.text.empty()) patterns.push_back(std::move(pattern));
  }
}

bool GitIgnore::matches(const Directory& directory, std::string_view relative, bool is_directory) const {
  const std::string_view name = name_of(relative);
  for (const Directory* at = &directory; at != nullptr; at = at->parent) {
    for (auto pattern = at->patterns.rbegin(); pattern != at->patterns.rend(); ++pattern) {
      if ((pattern->only_directories && !is_directory) || ends_differently(pattern->text, name)) continue;
      if (wildmatch(pattern->text, pattern->anchored ? relative.substr(at->prefix) : name, fold_case_)) {
        return !pattern->negated;
      }
    }
  }
  return false;
}

GitIgnore::Directory& GitIgnore::child_of(Directory& parent, std::string_view relative) {
  const std::string_view name = name_of(relative);
  if (const auto found = parent.children.find(name); found != parent.children.end()) return *found->second;
  auto child = std::make_unique<Directory>();
  child->parent = &parent;
  child->prefix = relative.size() + 1;
  child->excluded = matches(parent, relative, true);
  const std::string path = join_path(layout_.work_tree, relative);
  struct stat status {};
  child->on_disk =
      parent.on_disk && !child->excluded && lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  if (child->on_disk) read_patterns(join_path(path, ".gitignore"), O_NOFOLLOW, child->patterns);
  return *parent.children.emplace(name, std::move(child)).first->second;
}

bool GitIgnore::excludes(std::string_view path, bool is_directory) {
  if (!is_within(path, layout_.work_tree) || path == layout_.work_tree) return false;
  if (is_within(path, layout_.git_dir)) return false;
  const std::string_view relative = relative_to(path, layout_.work_tree);
  const std::lock_guard lock(mutex_);
  Directory* directory = &top_;
  for (size_t slash = relative.find('/'); slash != std::string_view::npos && !directory->excluded;
       slash = relative.find('/', slash + 1)) {
    directory = &child_of(*directory, relative.substr(0, slash));
  }
  return directory->excluded || matches(*directory, relative, is_directory);
}

bool GitIgnore::tracks(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return index_.tracks(relative_to(path, layout_.work_tree));
}

std::optional<bool> GitIgnore::tracks_if_quick(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return index_.tracks_if_quick(relative_to(path, layout_.work_tree));
}

void GitIgnore::before_change(std::string_view path) {
  const std::string_view name = name_of(path);
  if (parent_of(path) != layout_.git_dir || (name != "index" && !name.starts_with("sharedindex."))) return;
  const std::lock_guard lock(mutex_);
  index_.load();
}

}  // namespace berm
