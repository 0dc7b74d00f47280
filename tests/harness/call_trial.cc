#include "tests/harness/call_trial.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

Words by_route(const std::string& route, Words calls) {
  for (std::string& call : calls) call.insert(0, route + " ");
  return calls;
}

}  // namespace

Words libc_file_changes() {
  return {
      "open @/file wronly",
      "open @/file rdwr",
      "open @/file rdonly|trunc",
      "open @/new rdonly|creat 0644",
      "open @/link wronly|append",
      "open64 @/new wronly|creat|excl 0644",
      "openat {d} file wronly|trunc",
      "openat64 {d} new wronly|creat 0644",
      "__open_2 @/file wronly",
      "__open64_2 @/file wronly",
      "__openat_2 {d} file wronly",
      "__openat64_2 {d} file wronly",
      "creat @/new 0644",
      "creat64 @/file 0644",
      "fopen @/file w",
      "fopen @/file r+",
      "fopen @/new wxe",
      "fopen64 @/file a",
      "freopen @/file w",
      "freopen64 @/new a+",
      "freopen_same @/file w",
      "open /proc/self/fd/{f} wronly|trunc",
      "mkstemp @/newXXXXXX",
      "mkstemp64 @/newXXXXXX",
      "mkostemp @/newXXXXXX cloexec",
      "mkostemp64 @/newXXXXXX cloexec",
      "mkstemps @/newXXXXXX.c 2",
      "mkstemps64 @/newXXXXXX.c 2",
      "mkostemps @/newXXXXXX.c 2 cloexec",
      "mkostemps64 @/newXXXXXX.c 2 cloexec",
      "unlink @/file",
      "unlink @/link",
      "unlinkat {d} file",
      "remove @/file",
      "rename @/file @/new",
      "rename @/file @/other",
      "renameat {d} file {d} new",
      "renameat2 {d} file {d} new noreplace",
      "renameat2 {d} file {d} other exchange",
      "link @/file @/new",
      "linkat {d} file {d} new",
      "linkat {d} link {d} new at_follow",
      "symlink file @/new",
      "symlinkat file {d} new",
      "mknod @/new s_ifreg|0644",
      "mknodat {d} new s_ififo|0644",
      "mkfifo @/new 0644",
      "mkfifoat {d} new 0644",
      "bind @/new",
      "truncate @/file 1",
      "truncate64 @/link 1",
      "chmod @/file 0600",
      "lchmod @/file 0600",
      "fchmod {f} 0600",
      "fchmodat {d} file 0600",
      "fchmodat {d} file 0600 at_nofollow",
      "chown @/file -1 -1",
      "lchown @/link -1 -1",
      "fchown {f} -1 -1",
      "fchownat {d} file -1 -1",
      "fchownat {f} '' -1 -1 at_empty_path",
      "utime @/file times:1",
      "utimes @/file times:1",
      "lutimes @/link times:1",
      "futimes {f} times:1",
      "futimesat {d} file times:1",
      "utimensat {d} file times:1",
      "futimens {f} times:1",
      "setxattr @/file user.new value 5",
      "lsetxattr @/file user.new value 5",
      "fsetxattr {f} user.new value 5",
      "removexattr @/file user.old",
      "lremovexattr @/file user.old",
      "fremovexattr {f} user.old",
      "spawn_redirected @ file /bin/true",
  };
}

Words libc_directory_changes() {
  return {"mkdir @/new 0755", "mkdirat {d} new 0755",          "mkdtemp @/newXXXXXX", "rmdir @/sub",
          "remove @/sub",     "unlinkat {d} sub at_removedir", "rename @/sub @/new",  "chmod @/sub 0700"};
}

Words system_call_file_changes(const std::string& route) {
  const Words calls = {
#ifdef __x86_64__
      "open @/file wronly",
      "open @/file rdonly|trunc",
      "creat @/new 0644",
      "unlink @/file",
      "rename @/file @/other",
      "link @/file @/new",
      "symlink file @/new",
      "mknod @/new s_ifreg|0644",
      "chmod @/file 0600",
      "chown @/file -1 -1",
      "lchown @/file -1 -1",
#endif
      "openat {d} file rdwr",
      "openat {d} file rdonly|trunc",
      "openat {d} file 0x100000000|wronly|trunc",  // the kernel reads only the low half of an int
      "openat {d} file 3|trunc",                   // neither reads nor writes, but truncates
      "openat {d} new rdonly|creat 0644",
      "openat cwd /proc/self/fd/{f} wronly|trunc",
      "openat2 {d} file how:wronly:0:0 24",
      "openat2 {d} file how:rdonly|trunc:0:0 24",
      "openat2 {d} /new how:wronly|creat:0644:in_root 24",
      "unlinkat {d} file",
      "renameat {d} file {d} new",
      "renameat2 {d} file {d} other exchange",
      "linkat {d} file {d} new",
      "symlinkat file {d} new",
      "mknodat {d} new s_ififo|0644",
      "truncate @/file 1",
      "fchmod {f} 0600",
      "fchmodat {d} file 0600",
      "fchown {f} -1 -1",
      "fchownat {d} file -1 -1",
      "setxattr @/file user.new value 5",
      "lsetxattr @/file user.new value 5",
      "fsetxattr {f} user.new value 5",
      "removexattr @/file user.old",
      "lremovexattr @/file user.old",
      "fremovexattr {f} user.old",
  };
  return by_route(route, calls);
}

Words system_call_time_changes(const std::string& route) {
  Words calls = {"utimensat {d} file times:1", "utimensat {f} NULL times:1"};
#ifdef __x86_64__
  calls = calls + Words{"utime @/file times:1", "utimes @/file times:1", "futimesat {d} file times:1"};
#endif
  return by_route(route, calls);
}

Words system_call_directory_changes(const std::string& route) {
  Words calls = {"mkdirat {d} new 0755", "unlinkat {d} sub at_removedir", "renameat {d} sub {d} new"};
#ifdef __x86_64__
  calls = calls + Words{"mkdir @/new 0755", "rmdir @/sub"};
#endif
  return by_route(route, calls);
}

CallTrial::CallTrial(const Sandbox& sandbox, std::string parent, Words calls)
    : sandbox_(sandbox), parent_(std::move(parent)) {
  for (std::string& call : calls) {
    const std::string own = directory(calls_.size());
    sandbox.write(own + "/file");
    const bool has_xattrs = setxattr((own + "/file").c_str(), "user.old", "old", 3, 0) == 0;
    if (!has_xattrs && call.find("xattr") != std::string::npos) continue;
    sandbox.write(own + "/other", "other\n");
    sandbox.make_symlink("file", own + "/link");
    sandbox.make_directory(own + "/sub");
    fingerprints_.push_back(fingerprint(calls_.size()));
    calls_.push_back(std::move(call));
  }
}

Words CallTrial::answers_other_than(const Words& expected) const {
  Words script;
  for (size_t i = 0; i < calls_.size(); ++i) {
    script.push_back(join(split("d=open @ rdonly ; f=open @/file rdonly", '@'), directory(i)));
    script.push_back(join(split(calls_[i], '@'), directory(i)));
  }
  const Result result = sandbox_.drive(script);
  const Words answers = result.lines();
  if (answers.size() != script.size()) return {"the driver did not finish: " + result.answers(), result.err};
  Words unexpected;
  for (size_t i = 0; i < calls_.size(); ++i) {
    const std::string& answer = answers[2 * i + 1];
    if (std::count(expected.begin(), expected.end(), answer) == 0) {
      unexpected.push_back(join({calls_[i], answer}, ": "));
    }
  }
  return unexpected;
}

Words CallTrial::calls_that_changed_something() const {
  Words changed;
  for (size_t i = 0; i < calls_.size(); ++i) {
    if (fingerprint(i) != fingerprints_[i]) changed.push_back(calls_[i]);
  }
  return changed;
}

std::string CallTrial::directory(size_t index) const {
  return join_path(sandbox_.path(parent_), std::to_string(index));
}

std::map<std::string, std::string> CallTrial::fingerprint(size_t index) const {
  std::map<std::string, std::string> entries = sandbox_.tree(directory(index));
  for (auto& [name, text] : entries) {
    struct stat status {};
    lstat(join_path(directory(index), name).c_str(), &status);
    text += std::to_string(status.st_ctim.tv_sec) + "." + std::to_string(status.st_ctim.tv_nsec);
  }
  return entries;
}

}  // namespace berm::test
