#include "launcher/records/audit/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool names_stream(std::string_view path) {
  return (is_within(path, "/dev") && !is_within(path, "/dev/shm")) || is_within(path, "/proc");
}

std::string resolve(const std::string& path, const std::string& workspace) {
  std::vector<std::string> names = split(path, '/');
  const std::string last = names.back();
  if (last.empty() || last == "." || last == "..")
    throw Error("cannot write " + escaped(path) + ": it names no file");
  names.pop_back();
  std::string directory = real_path(path.starts_with('/') ? "/" : ".");
  for (const std::string& name : names) {
    const std::string written = join_path(directory, name);
    std::string real = real_path(written);
    if (name != ".." && is_within(directory, workspace) && !is_within(real, workspace)) {
      throw Error("cannot write " + escaped(path) + ": " + escaped(written) +
                  " is a symlink that leads out of the workspace; give the real path if you mean it");
    }
    directory = std::move(real);
  }
  return join_path(directory, last);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const std::string& workspace)
    : path_(names_stream(path) ? path : resolve(path, workspace)), umask_(umask(077)) {
  umask(umask_);
}

bool OutputFile::is_stream() const { return names_stream(path_); }

void OutputFile::fail() const { throw_errno("cannot write " + escaped(path_)); }

Fd OutputFile::open_directory(bool make) const {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Fd directory(open("/", kFlags));
  for (const std::string& name : split(parent_of(path_), '/')) {
    if (name.empty()) continue;
    Fd next(openat(directory.get(), name.c_str(), kFlags));
    if (!next && errno == ENOENT && make && mkdirat(directory.get(), name.c_str(), 0777) == 0)
      next.reset(openat(directory.get(), name.c_str(), kFlags));
    if (!next) fail();
    directory = std::move(next);
  }
  return directory;
}

Fd OutputFile::make_temporary(int directory, std::string& name) const {
  name = ".berm-" + std::to_string(unix_time_ns());
  Fd file(openat(directory, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) fail();
  return file;
}

void OutputFile::check_writable() {
  if (is_stream()) {
    stream_ = open_to_append();
    return;
  }
  const Fd directory = open_directory(false);
  struct stat status {};
  if (lstat(path_.c_str(), &status) != 0) {
    if (errno != ENOENT) fail();
  } else if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    throw Error("cannot write " + escaped(path_) + ": it is not a regular file");
  }
  std::string name;
  make_temporary(directory.get(), name);
  unlinkat(directory.get(), name.c_str(), 0);
}

void OutputFile::replace(std::string_view bytes) {
  if (is_stream()) {
    if (!stream_) stream_ = open_to_append();
    if (!write_all(stream_.get(), bytes)) fail();
    return;
  }
  const Fd directory = open_directory(true);  // the run may have cleaned it away
  std::string name;
  const Fd file = make_temporary(directory.get(), name);
  if (write_all(file.get(), bytes) && fchmod(file.get(), 0666 & ~umask_) == 0 &&
      renameat(directory.get(), name.c_str(), directory.get(), std::string(name_of(path_)).c_str()) == 0)
    return;
  const int error = errno;
  unlinkat(directory.get(), name.c_str(), 0);
  errno = error;
  fail();
}

Fd OutputFile::open_to_append() const {
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY;
  if (is_stream()) {
    // Opening /dev/stdout anew would give a second file position, and fails if it is a socket.
    const int standard = path_ == "/dev/stdout" ? STDOUT_FILENO : path_ == "/dev/stderr" ? STDERR_FILENO : -1;
    Fd stream(standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 3) : open(path_.c_str(), kFlags));
    if (!stream) fail();
    return stream;
  }
  Fd file(openat(open_directory(false).get(), std::string(name_of(path_)).c_str(),
                 kFlags | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600));
  if (!file && errno != ELOOP && errno != ENXIO) fail();
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
    throw Error("cannot write " + escaped(path_) + ": it is not a regular file");
  return file;
}

}  // namespace berm
