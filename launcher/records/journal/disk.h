#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "launcher/records/journal/view.h"
#include "policy/support/fd.h"

namespace berm {

// The file system as it is. Undo works outside the cage on a tree that the agent shaped, so every path is
// walked one name at a time and no symlink is followed. Throws Error when the kernel fails it.
class Disk : public View {
 public:
  using SharedFd = std::shared_ptr<const Fd>;
  // Told before the mode of one of the user's own files is lifted to let berm in.
  using OnUnlock = std::function<void(const std::string& path)>;

  // Without `on_unlock` it changes nothing, and what a mode hides reads as absent.
  explicit Disk(OnUnlock on_unlock = nullptr) : on_unlock_(std::move(on_unlock)) {}
  ~Disk() override { relock(); }

  File look(const std::string& path) override;
  std::vector<std::string> names_in(const std::string& directory) override;
  // Whether the path lies in a directory that could not be looked into.
  bool is_hidden(std::string_view path) const;

  struct Opened {
    SharedFd file;
    Extent extent;
  };
  // Nothing if the content is lost, evicted, damaged or unreadable.
  std::optional<Opened> open(const File& file);
  std::optional<std::string> read(const File& file);
  Writers writers(const std::string& path);
  // Also compares the type, and a symlink's text.
  bool same_content(const File& a, const File& b);

  // For changing things. The directory is pinned with O_PATH; null, with errno set, if there is none.
  SharedFd pin(const std::string& directory, mode_t access = S_IRUSR | S_IXUSR);
  Fd open_to_write(const std::string& path);
  // Call when a directory has been made or removed.
  void forget(const std::string& directory);
  // Has relock() give a directory this mode.
  void leave_with_mode(const std::string& directory, mode_t mode) { modes_[directory] = mode; }
  // Puts back the modes of directories, deepest first.
  void relock();

 private:
  struct Pinned {
    SharedFd fd;
    int error = 0;
    mode_t access = 0;  // what has been made sure of
  };

  bool may_unlock(const std::string& path);
  void unlock(const std::string& directory, int fd, mode_t access);
  Fd open_live(const std::string& path, int access);
  std::optional<Opened> open_kept(const Content& content);
  bool has_digest(const Extent& extent, uint64_t digest);

  OnUnlock on_unlock_;
  std::unordered_map<std::string, Pinned> pinned_;
  std::map<std::string, mode_t> modes_;
  std::set<std::string, std::less<>> hidden_;
  std::string last_kept_path_;
  SharedFd last_kept_;
  // Whether what was read had the digest that it should have. Only large versions are worth remembering.
  std::map<std::pair<Identity, uint64_t>, bool> verified_;
};

}  // namespace berm
