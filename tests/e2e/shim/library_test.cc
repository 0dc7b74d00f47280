// libberm.so is loaded into every program, so what it needs and what it offers are part of its contract.

#include <set>

#include "policy/support/text.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Names = std::set<std::string>;

class Library : public testing::Test, public Sandbox {
 protected:
  // Without versions. libc's private symbols are no program's to call.
  Names exports_of(const std::string& library) const {
    Names names;
    for (const std::string& line : plain({"nm", "-D", "--defined-only", library}).lines()) {
      const Words fields = split(line, ' ');
      const bool is_version_name = fields.at(1) == "A";
      if (!is_version_name && !line.ends_with("GLIBC_PRIVATE")) names.insert(split(fields.at(2), '@').at(0));
    }
    return names;
  }

  Names libc_exports() const { return exports_of(plain({"gcc", "-print-file-name=libc.so.6"}).answers()); }
};

// "__openat64_2" and "lchown" become "open" and "chown".
Names stems_of(std::string name) {
  for (const std::string_view prefix : {"_IO_", "__x", "__"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  Names stems = {name};
  for (const std::string_view suffix : {"_time64", "_chk", "_r", "_2", "64", "2", "at"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    stems.insert(name);
  }
  if (name.starts_with('l') || name.starts_with('f')) stems.insert(name.substr(1));
  return stems;
}

TEST_F(Library, LinksOnlyLibc) {
  const Result needed =
      plain({"sh", "-c", R"(objdump -p "$0" | awk '$1 == "NEEDED" {print $2}')", shim_path()});
  EXPECT_THAT(needed.lines(), AllOf(Contains("libc.so.6"), Each(AnyOf("libc.so.6", StartsWith("ld-linux")))));
}

TEST_F(Library, NeedsNoGlibcNewerThan2_34) {
  const Result minors =
      plain({"sh", "-c", R"(objdump -p "$0" | sed -n '/Version References/,$s/.*GLIBC_//p')", shim_path()});
  ASSERT_THAT(minors.lines(), Not(IsEmpty()));
  for (const std::string& version : minors.lines()) {
    ASSERT_THAT(version, StartsWith("2."));
    EXPECT_LE(std::stoi(version.substr(2)), 34) << version;
  }
}

TEST_F(Library, ExportsOnlyHooks) {
  // The first lets GCC's AddressSanitizer start behind a preloaded library. The rest are in newer glibcs.
  Names allowed = {"__asan_default_options", "openat2", "pidfd_spawn", "pidfd_spawnp"};
  allowed.merge(libc_exports());
  const Names exports = exports_of(shim_path());
  ASSERT_THAT(exports, Contains("open"));
  for (const std::string& name : exports) EXPECT_TRUE(allowed.contains(name)) << name;
}

TEST_F(Library, LeavesTheHottestFunctionsAlone) {
  const Names exports = exports_of(shim_path());
  for (const char* name : {"malloc", "free", "mmap", "read", "write", "close", "stat", "vfork", "memcpy"}) {
    EXPECT_FALSE(exports.contains(name)) << name;
  }
}

TEST_F(Library, HooksEveryVariantThatLibcExports) {
  const Names families = {"open",        "creat",        "fopen",         "freopen",      "opendir",
                          "scandir",     "mkstemp",      "mkostemp",      "mkstemps",     "mkostemps",
                          "tmpfile",     "mkdtemp",      "shm_open",      "shm_unlink",   "unlink",
                          "remove",      "rmdir",        "rename",        "mkdir",        "link",
                          "symlink",     "mknod",        "mkfifo",        "bind",         "truncate",
                          "chmod",       "chown",        "utime",         "utimes",       "utimens",
                          "setxattr",    "removexattr",  "connect",       "sendto",       "sendmsg",
                          "sendmmsg",    "getaddrinfo",  "gethostbyname", "execve",       "execv",
                          "execvp",      "execvpe",      "execl",         "execle",       "execlp",
                          "posix_spawn", "posix_spawnp", "pidfd_spawn",   "pidfd_spawnp", "system",
                          "popen",       "syscall",      "access",        "eaccess",      "euidaccess"};
  // Their descriptors were checked when they were opened.
  const Names unneeded = {"ftruncate", "ftruncate64"};
  const Names exports = exports_of(shim_path());
  Names expected, missing;
  for (const std::string& name : libc_exports()) {
    for (const std::string& stem : stems_of(name)) {
      if (families.contains(stem) && !unneeded.contains(name)) expected.insert(name);
    }
    if (expected.contains(name) && !exports.contains(name)) missing.insert(name);
  }
  EXPECT_THAT(expected, testing::IsSupersetOf({"__openat64_2", "fchmodat", "renameat2", "lutimes"}));
  EXPECT_THAT(missing, IsEmpty());
}

}  // namespace
}  // namespace berm::test
