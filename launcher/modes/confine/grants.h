#pragma once

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/modes/confine/landlock.h"
#include "policy/engine/image.h"
#include "policy/support/fd.h"

namespace berm {

// What Landlock was told to allow, so that the broker knows when the kernel can finish a call by itself.
// A wrong answer here costs speed or a refusal, never safety. Thread-safe.
class Grants {
 public:
  using Access = Ruleset::Access;

  // `pinned` is kept for writable directories, to notice when one is moved.
  void add(const std::string& path, const struct stat& status, Access access, Fd pinned = {});

  // Whether `path` is or lies beneath a grant, by name alone, or by name and inode.
  bool names(std::string_view path, Access access) const;
  bool covers(std::string_view path, Access access) const;

  // The broker renamed a directory.
  void move(std::string_view from, std::string_view to);

  // An empty directory outside the agent's reach that was granted at start.
  void add_spare(const std::string& path, const struct stat& status, Access access, Fd pinned);
  // Makes `name` in `directory` by moving a spare there, so that it runs at the kernel's speed. `needed` says
  // that nothing in it could be read or started otherwise. False if no spare will do.
  bool place_spare(int directory, const std::string& name, const std::string& path, mode_t mode,
                   Access access, bool needed);
  void remove_spares();

  // The new name of a writable grant that someone outside has moved to where the policy is stricter.
  std::optional<std::string> find_moved(const Image& image) const;

 private:
  struct Grant {
    dev_t device;
    ino_t inode;
    Access access;
  };
  struct Spare {
    std::string path;
    struct stat status;
    Access access;
    Fd pinned;
  };

  const std::pair<const std::string, Grant>* find(std::string_view path, Access access) const;

  mutable std::mutex mutex_;
  std::map<std::string, Grant, std::less<>> grants_;
  std::vector<Fd> writable_;
  std::vector<Spare> spares_;
};

}  // namespace berm
