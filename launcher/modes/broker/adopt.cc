#include "launcher/modes/broker/adopt.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "launcher/base/processes/relay.h"
#include "launcher/records/journal/file_state.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

int rename_at(const NameAt& from, const NameAt& to) {
  return renameat(from.directory, from.name.c_str(), to.directory, to.name.c_str()) == 0 ? 0 : errno;
}

// A new empty file beside `place`, which is removed unless it has been renamed by then.
struct Stage : NameAt {
  explicit Stage(const NameAt& place) : NameAt{place.directory} {
    static std::atomic<uint64_t> last = unix_time_ns();
    name = ".berm-move-" + std::to_string(++last);
    file.reset(openat(directory, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    error = file ? 0 : errno;
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    if (file) unlinkat(directory, name.c_str(), 0);
  }

  Fd file;
  int error = 0;
};

int place(const NameAt& from, const NameAt& to, bool replaces) {
  // Not every file system has RENAME_NOREPLACE, and the run's other calls wait for this name's lock.
  struct stat status {};
  if (!replaces && fstatat(to.directory, to.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return EEXIST;
  return rename_at(from, to);
}

int place_copy(const NameAt& from, const struct stat& status, const NameAt& to, bool replaces) {
  Relay::about_to_block();
  const Fd shared = open_file({from.directory, from.name}, O_RDONLY);
  if (!shared) return errno;
  const Stage copy(to);
  if (copy.error != 0) return copy.error;
  if (const int error =
          copy_extent({shared.get(), 0, static_cast<uint64_t>(status.st_size)}, copy.file.get()))
    return error;
  const timespec times[] = {status.st_atim, status.st_mtim};
  fchmod(copy.file.get(), status.st_mode & ACCESSPERMS);
  futimens(copy.file.get(), times);
  return place(copy, to, replaces);
}

}  // namespace

long adopt_file(const NameAt& from, const NameAt& to, bool replaces) {
  // It may be a whole tree by now, but a directory cannot replace a file.
  Stage stage(to);
  if (const int error = stage.error != 0 ? stage.error : rename_at(from, stage)) return -error;
  struct stat status {};
  fstatat(stage.directory, stage.name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  const int error = S_ISREG(status.st_mode) && status.st_nlink > 1 ? place_copy(stage, status, to, replaces)
                                                                   : place(stage, to, replaces);
  // If even the way back is shut, the file stays where it can be found.
  if (error != 0 && rename_at(stage, from) != 0) stage.file.reset();
  return -error;
}

}  // namespace berm
