#include "policy/git/repository.h"

#include <unistd.h>

#include <utility>

#include "policy/git/attributes.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// Up to this size, hashing a file is quicker than reading an index may be.
constexpr off_t kSmallFile = 256 << 10;
constexpr off_t kLargestHashed = 128 << 20;

std::string with_lf_only(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) result += text[at];
  }
  return result;
}

}  // namespace

Repository::Stamp::Stamp(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  inode = status.st_ino;
  size = status.st_size;
  seconds = status.st_ctim.tv_sec;
  nanoseconds = status.st_ctim.tv_nsec;
}

Repository::Repository(GitLayout layout)
    : layout_(std::move(layout)),
      config_(layout_),
      hash_size_(config_.hash_size()),
      objects_(layout_.common_dir),
      at_first_(layout_, config_) {}

bool Repository::holds(const std::string& path, const std::function<void()>& before_slow_work) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return false;
  if (status.st_size <= kSmallFile) return holds_by_content(path, status) || holds_by_index(status);
  if (holds_by_index(status)) return true;
  if (status.st_size > kLargestHashed) return false;
  before_slow_work();
  return holds_by_content(path, status);
}

// This is the evidence for a file that a filter changes on its way in, since no filter is ever run here.
bool Repository::holds_by_index(const struct stat& status) {
  const std::lock_guard lock(mutex_);
  const auto id = current_index().blob_of(status);
  return id && objects_.contains(*id);
}

bool Repository::holds_by_content(const std::string& path, const struct stat& status) {
  const auto content = S_ISLNK(status.st_mode)   ? read_link(path)
                       : S_ISREG(status.st_mode) ? read_plain_file(path, kLargestHashed, O_NOFOLLOW)
                                                 : std::nullopt;
  if (!content) return false;
  if (objects_.contains(blob_id(hash_size_, *content)) || objects_.contains_large(*content)) return true;
  return content->find("\r\n") != std::string::npos && normalises_line_ends(layout_, config_, path) &&
         objects_.contains(blob_id(hash_size_, with_lf_only(*content)));
}

GitIndex& Repository::current_index() {
  const Stamp stamp(join_path(layout_.git_dir, "index"));
  if (!index_ || index_stamp_ != stamp)
    index_.emplace(layout_.git_dir, hash_size_, config_.is_true("core.ignorecase"));
  index_stamp_ = stamp;
  return *index_;
}

bool Repository::tracks_now(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return current_index().tracks(relative_to(path, layout_.work_tree));
}

bool Repository::ignores_since(std::string_view path, bool is_directory) {
  const std::lock_guard lock(mutex_);
  if (last_ignore_file_.empty()) return false;
  // The file is written some time after it was opened, which is all that berm sees.
  const Stamp stamp(last_ignore_file_);
  if (!later_ || later_stamp_ != stamp) later_.emplace(layout_, config_);
  later_stamp_ = stamp;
  return later_->excludes(path, is_directory) &&
         !current_index().tracks(relative_to(path, layout_.work_tree));
}

void Repository::before_change(std::string_view path) {
  at_first_.before_change(path);
  if (name_of(path) != ".gitignore") return;
  at_first_.excludes(path, false);  // which reads the file as it is now
  const std::lock_guard lock(mutex_);
  last_ignore_file_ = path;
  later_.reset();
}

WorkTrees::WorkTrees(std::string workspace) : workspace_(std::move(workspace)) {
  if (auto layout = find_git_layout(workspace_)) first_ = std::make_shared<Repository>(std::move(*layout));
}

std::shared_ptr<Repository> WorkTrees::around(std::string_view path) {
  for (std::string directory(parent_of(path)); directory.size() > 1;
       directory.resize(parent_of(directory).size())) {
    if (first_ && directory == first_->layout().work_tree) return first_;
    if (auto repository = at(directory)) return repository;
    if (directory == workspace_) return first_;
  }
  return nullptr;
}

std::shared_ptr<Repository> WorkTrees::at(const std::string& directory) {
  struct stat status {};
  const bool has_entry = lstat(join_path(directory, ".git").c_str(), &status) == 0;
  const std::lock_guard lock(mutex_);
  if (const auto known = known_.find(directory); known != known_.end()) {
    // When git removes a linked work tree or a submodule, the pointer may go before the files.
    const std::string& git_dir = known->second.repository->layout().git_dir;
    if (has_entry ? known->second.entry == status.st_ino : access(git_dir.c_str(), F_OK) == 0)
      return known->second.repository;
    known_.erase(known);
  }
  auto layout = has_entry ? git_layout_at(directory) : std::nullopt;
  if (!layout) return nullptr;
  constexpr size_t kMostKnown = 64;  // each may hold descriptors
  if (known_.size() == kMostKnown) known_.clear();
  const Known known{status.st_ino, std::make_shared<Repository>(std::move(*layout))};
  return known_.emplace(directory, known).first->second.repository;
}

}  // namespace berm
