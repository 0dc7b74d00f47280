// libc's functions on files, under their own names and with their own parameters.

#include "policy/support/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <utime.h>

#include <cstdio>
#include <cstring>

#include "policy/support/fd.h"
#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

// What _FORTIFY_SOURCE turns open() and openat() into.
extern "C" {
int __open_2(const char*, int);
int __open64_2(const char*, int);
int __openat_2(int, const char*, int);
int __openat64_2(int, const char*, int);
}

namespace driver {
namespace {

using berm::Fd;

template <auto Open>
int open_path(const char* path, int flags, mode_t mode) {
  return Open(path, flags, mode);
}

template <auto Open>
int open_at(int directory, const char* path, int flags, mode_t mode) {
  return Open(directory, path, flags, mode);
}

int close_stream(FILE* stream) { return stream ? fclose(stream) : -1; }

template <auto Open>
int open_stream(const char* path, const char* mode) {
  return close_stream(Open(path, mode));
}

template <auto Reopen>
int reopen_stream(const char* path, const char* mode) {
  return close_stream(Reopen(path, mode, fopen("/dev/null", "r")));
}

// With no path, freopen opens the stream's own file again.
int upgrade_stream(const char* path, const char* mode) {
  FILE* stream = fopen(path, "r");
  return stream ? close_stream(freopen(nullptr, mode, stream)) : -1;
}

template <auto Open>
int temporary_stream() {
  return close_stream(Open());
}

int open_directory(const char* path) {
  DIR* directory = opendir(path);
  return directory ? closedir(directory) : -1;
}

int scan_directory(const char* path) {
  dirent** entries = nullptr;
  return scandir(path, &entries, nullptr, nullptr);
}

template <auto Use>
int use_unix_socket(const char* path) {
  const Fd fd(socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  if (path[0] == '@') address.sun_path[0] = '\0';
  const size_t size = offsetof(sockaddr_un, sun_path) + strlen(path);
  return Use(fd.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(size));
}

int write_text(int fd, const char* text) {
  if (!text) text = "changed\n";
  return static_cast<int>(write(fd, text, strlen(text)));
}

template <int Flags>
int write_file(const char* path, const char* text) {
  const Fd fd(open(path, O_WRONLY | Flags, 0666));
  return fd ? write_text(fd.get(), text) : -1;
}

int write_through_mapping(int fd, const char* text) {
  void* memory = mmap(nullptr, strlen(text), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED) return -1;
  memcpy(memory, text, strlen(text));
  return munmap(memory, strlen(text));
}

int set_no_dump_attribute(int fd) {
  int flags = 0;
  if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0) return -1;
  flags |= FS_NODUMP_FL;
  return ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

// Puts a memfd in the place of a descriptor whose file has lost its name. A new O_TMPFILE never had one.
int replace_if_name_lost(int fd) {
  const std::string name = berm::read_link(berm::descriptor_path(fd)).value_or("");
  struct stat status {};
  if (fstat(fd, &status) != 0) return -1;
  const bool never_named = status.st_nlink == 0 && name.find("/#") != std::string::npos;
  return never_named || !name.ends_with(" (deleted)") ? 0 : dup2(Fd(memfd_create("stand-in", 0)).get(), fd);
}

std::string shown(const std::optional<std::string>& content) {
  if (!content) return answer_for(-1);
  return berm::escaped(content->ends_with('\n') ? content->substr(0, content->size() - 1) : *content);
}

// "MODE/LINKS/SIZE/OWNER", with no size for a directory since that depends on its history.
std::string describe(const struct stat& status) {
  char text[80];
  snprintf(text, sizeof text, "%o/%lu/%ld/%u", status.st_mode, static_cast<unsigned long>(status.st_nlink),
           S_ISDIR(status.st_mode) ? 0 : status.st_size, status.st_uid);
  return text;
}

std::string describe_path(Arguments& arguments) {
  struct stat status {};
  return lstat(arguments.word().c_str(), &status) == 0 ? describe(status) : answer_for(-1);
}

// "NUMBER/STATUS_FLAGS/CLOEXEC/" and then as above.
std::string describe_descriptor(Arguments& arguments) {
  const int fd = arguments.next<int>();
  struct stat status {};
  if (fstat(fd, &status) != 0) return answer_for(-1);
  // F_GETFL also repeats flags that only steered the lookup, which berm's own way of opening may change.
  const int flags = fcntl(fd, F_GETFL) & ~(O_NOFOLLOW | O_DIRECTORY);
  char text[40];
  snprintf(text, sizeof text, "%d/%o/%d/", fd, flags, fcntl(fd, F_GETFD));
  return text + describe(status);
}

const Family<Primitive> kOpens = {
    {"open", opens(open_path<open>)},
    {"open64", opens(open_path<open64>)},
    {"openat", opens(open_at<openat>)},
    {"openat64", opens(open_at<openat64>)},
    {"__open_2", opens(__open_2)},
    {"__open64_2", opens(__open64_2)},
    {"__openat_2", opens(__openat_2)},
    {"__openat64_2", opens(__openat64_2)},
    {"creat", opens(creat)},
    {"creat64", opens(creat64)},
    {"fopen", calls(open_stream<fopen>)},
    {"fopen64", calls(open_stream<fopen64>)},
    {"freopen", calls(reopen_stream<freopen>)},
    {"freopen64", calls(reopen_stream<freopen64>)},
    {"freopen_same", calls(upgrade_stream)},
    {"opendir", calls(open_directory)},
    {"scandir", calls(scan_directory)},
};

const Family<Primitive> kTemporaries = {
    {"mkstemp", opens(mkstemp)},
    {"mkstemp64", opens(mkstemp64)},
    {"mkostemp", opens(mkostemp)},
    {"mkostemp64", opens(mkostemp64)},
    {"mkstemps", opens(mkstemps)},
    {"mkstemps64", opens(mkstemps64)},
    {"mkostemps", opens(mkostemps)},
    {"mkostemps64", opens(mkostemps64)},
    {"tmpfile", calls(temporary_stream<tmpfile>)},
    {"tmpfile64", calls(temporary_stream<tmpfile64>)},
    {"mkdtemp", calls(+[](char* pattern) { return mkdtemp(pattern) ? 0 : -1; })},
    {"shm_open", opens(shm_open)},
    {"shm_unlink", calls(shm_unlink)},
    {"memfd_create", opens(memfd_create)},
};

const Family<Primitive> kNames = {
    {"unlink", calls(unlink)},
    {"unlinkat", calls(unlinkat)},
    {"remove", calls<int, const char*>(remove)},
    {"rmdir", calls(rmdir)},
    {"rename", calls(rename)},
    {"renameat", calls(renameat)},
    {"renameat2", calls(renameat2)},
    {"mkdir", calls(mkdir)},
    {"mkdirat", calls(mkdirat)},
    {"link", calls(link)},
    {"linkat", calls(linkat)},
    {"symlink", calls(symlink)},
    {"symlinkat", calls(symlinkat)},
    {"mknod", calls(mknod)},
    {"mknodat", calls(mknodat)},
    {"mkfifo", calls(mkfifo)},
    {"mkfifoat", calls(mkfifoat)},
    {"bind", calls(use_unix_socket<bind>)},  // PATH, or @NAME for an abstract socket
    {"connect", calls(use_unix_socket<connect>)},
};

const Family<Primitive> kMetadata = {
    {"truncate", calls(truncate)},
    {"truncate64", calls(truncate64)},
    {"ftruncate", calls(ftruncate)},
    {"chmod", calls(chmod)},
    {"lchmod", calls(lchmod)},
    {"fchmod", calls(fchmod)},
    {"fchmodat", calls(fchmodat)},
    {"chown", calls(chown)},
    {"lchown", calls(lchown)},
    {"fchown", calls(fchown)},
    {"fchownat", calls(fchownat)},
    {"utime", calls(utime)},
    {"utimes", calls(utimes)},
    {"lutimes", calls(lutimes)},
    {"futimes", calls(futimes)},
    {"futimesat", calls(futimesat)},
    {"utimensat", calls(utimensat)},
    {"futimens", calls(futimens)},
    {"setxattr", calls(setxattr)},
    {"lsetxattr", calls(lsetxattr)},
    {"fsetxattr", calls(fsetxattr)},
    {"getxattr", calls(getxattr)},
    {"removexattr", calls(removexattr)},
    {"lremovexattr", calls(lremovexattr)},
    {"fremovexattr", calls(fremovexattr)},
    {"chattr", calls(set_no_dump_attribute)},  // FD
    {"access", calls(access)},
    {"eaccess", calls(eaccess)},
    {"euidaccess", calls(euidaccess)},
    {"faccessat", calls(faccessat)},
};

const Family<Primitive> kDescriptors = {
    {"close", calls(close)},
    {"close_range", calls(close_range)},
    {"flock", calls<int, int, int>(flock)},
    {"replace_if_name_lost", calls(replace_if_name_lost)},
    {"dup2", calls(dup2)},
    {"chdir", calls(chdir)},
    {"fchdir", calls(fchdir)},
    {"umask", calls(umask)},
    {"write", calls(write_file<O_CREAT | O_TRUNC>)},  // PATH [TEXT]; the text is "changed\n" if left out
    {"append", calls(write_file<O_APPEND>)},          // PATH [TEXT]
    {"put", calls(write_text)},                       // FD [TEXT]
    {"put_mapped", calls(write_through_mapping)},     // FD TEXT
};

const Family<Query> kQueries = {
    {"read", [](Arguments& arguments) { return shown(berm::read_file(arguments.word(), 200)); }},     // PATH
    {"get", [](Arguments& arguments) { return shown(berm::read_all(arguments.next<int>(), 200)); }},  // FD
    {"lstat", describe_path},
    {"fstat", describe_descriptor},
};

}  // namespace
}  // namespace driver
