#include "launcher/modes/confine/grants.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstdio>

#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// Whether a directory made here would inherit something that a spare lacks.
bool passes_on_attributes(int directory, const struct stat& status) {
  return (status.st_mode & S_ISGID) != 0 ||
         getxattr(descriptor_path(directory).c_str(), "system.posix_acl_default", nullptr, 0) > 0;
}

}  // namespace

void Grants::add(const std::string& path, const struct stat& status, Access access, Fd pinned) {
  const std::lock_guard lock(mutex_);
  grants_.insert_or_assign(path, Grant{status.st_dev, status.st_ino, access});
  if (pinned) writable_.push_back(std::move(pinned));
}

const std::pair<const std::string, Grants::Grant>* Grants::find(std::string_view path, Access access) const {
  for (; path.starts_with('/'); path = parent_of(path)) {
    const auto found = grants_.find(path);
    if (found != grants_.end() && found->second.access >= access) return &*found;
    if (path == "/") break;
  }
  return nullptr;
}

bool Grants::names(std::string_view path, Access access) const {
  const std::lock_guard lock(mutex_);
  return find(path, access) != nullptr;
}

bool Grants::covers(std::string_view path, Access access) const {
  const std::lock_guard lock(mutex_);
  const auto* const grant = find(path, access);
  struct stat status {};
  return grant != nullptr && lstat(grant->first.c_str(), &status) == 0 &&
         status.st_dev == grant->second.device && status.st_ino == grant->second.inode;
}

void Grants::move(std::string_view from, std::string_view to) {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<std::string, Grant>> moved;
  for (auto grant = grants_.lower_bound(from); grant != grants_.end() && grant->first.starts_with(from);) {
    if (!is_within(grant->first, from)) {
      ++grant;
      continue;
    }
    moved.emplace_back(std::string(to) + grant->first.substr(from.size()), grant->second);
    grant = grants_.erase(grant);
  }
  for (const auto& [path, grant] : moved) grants_.insert_or_assign(path, grant);
}

void Grants::add_spare(const std::string& path, const struct stat& status, Access access, Fd pinned) {
  const std::lock_guard lock(mutex_);
  spares_.push_back({path, status, access, std::move(pinned)});
}

bool Grants::place_spare(int directory, const std::string& name, const std::string& path, mode_t mode,
                         Access access, bool needed) {
  constexpr ptrdiff_t kKeptForNeed = 1;
  const std::lock_guard lock(mutex_);
  struct stat parent {};
  if (spares_.empty() || fstat(directory, &parent) != 0) return false;
  const auto fits = [&](const Spare& candidate) {
    return candidate.access == access && candidate.status.st_dev == parent.st_dev;
  };
  if (std::count_if(spares_.begin(), spares_.end(), fits) <= (needed ? 0 : kKeptForNeed)) return false;
  const auto spare = std::find_if(spares_.begin(), spares_.end(), fits);
  if (passes_on_attributes(directory, parent) ||
      renameat2(AT_FDCWD, spare->path.c_str(), directory, name.c_str(), RENAME_NOREPLACE) != 0) {
    return false;
  }
  utimensat(spare->pinned.get(), "", nullptr, AT_EMPTY_PATH);
  chmod(descriptor_path(spare->pinned.get()).c_str(), mode);
  grants_.insert_or_assign(path, Grant{spare->status.st_dev, spare->status.st_ino, access});
  if (access == Access::kReadAndWrite) writable_.push_back(std::move(spare->pinned));
  spares_.erase(spare);
  return true;
}

void Grants::remove_spares() {
  const std::lock_guard lock(mutex_);
  for (const Spare& spare : spares_) remove_tree(spare.path);
  spares_.clear();
}

std::optional<std::string> Grants::find_moved(const Image& image) const {
  const std::lock_guard lock(mutex_);
  for (const Fd& pinned : writable_) {
    auto name = read_link(descriptor_path(pinned.get()));
    struct stat status {};
    if (!name || match_path(image, *name).path_class == PathClass::kScratch) continue;
    if (fstat(pinned.get(), &status) == 0 && status.st_nlink > 0) return name;
  }
  return std::nullopt;
}

}  // namespace berm
