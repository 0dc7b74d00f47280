#include "generator.h"

#include "policy/support/text.h"

namespace berm::test {
namespace {

// A braced list is evaluated in order, unlike the operands of +, so a seed means one script everywhere.
std::string call(const Words& words) { return join(words, " "); }

}  // namespace

Words Generator::script(size_t operations) {
  fifos_ = one_in(3);
  Words calls = {"mkdir a 0755", "mkdir b 0755", "write c", "d=open a opath", "f=open c rdwr"};
  for (size_t i = 0; i < operations; ++i) {
    const uint64_t kind = random_() % 20;
    if (kind < 5) {
      for (const std::string& step : open()) calls.push_back(step);
    } else {
      calls.push_back(kind < 13 ? change_of_name() : kind < 18 ? change_of_metadata() : change_of_context());
    }
  }
  return calls;
}

std::string Generator::name() {
  if (one_in(60)) return pick({std::string(255, 'n'), std::string(256, 'n'), "\\xff\\n", "e\\x20(deleted)"});
  return pick({"a", "a", "b", "b", "c", "d", "e.tmp"});
}

std::string Generator::names() {
  std::string text;
  while (one_in(3)) {
    text += name();
    text += one_in(4) ? pick({"//", "/./", "/../"}) : "/";
  }
  return text + name();
}

std::string Generator::path() {
  if (one_in(50)) return pick({"''", ".", "./"});
  std::string text =
      one_in(4) ? pick({options_.arena + "/", "./", "/proc/self/cwd/", "/proc/self/fd/{d}/"}) : "";
  text += names();
  return one_in(10) ? text + pick({"/", "//", "/.", "/.."}) : text;
}

// For a call that follows a final symlink, and so can act on a descriptor's file.
std::string Generator::followed_path() {
  return one_in(12) ? pick({"/proc/self/fd/{f}", "/dev/fd/{f}"}) : path();
}

std::string Generator::directory() { return one_in(30) ? pick({"{f}", "99"}) : pick({"cwd", "cwd", "{d}"}); }

std::string Generator::mode() {
  if (one_in(12) && options_.locks_out) return pick({"0", "0444", "0200", "0333"});
  return one_in(10) ? pick({"0555", "01777", "02775", "04755"}) : pick({"0755", "0777"});
}

std::string Generator::owner() { return pick({"-1", "-1", "0", "65534"}); }

std::string Generator::open_flags() {
  std::string flags = pick({"rdonly", "wronly", "wronly", "rdwr"});
  if (one_in(25)) flags += "|tmpfile";
  if (one_in(2)) flags += "|creat";
  for (const char* flag : {"|excl", "|trunc", "|append", "|nofollow", "|cloexec"})
    flags += one_in(5) ? flag : "";
  for (const char* flag : {"|directory", "|opath", "|noatime"}) flags += one_in(20) ? flag : "";
  return fifos_ ? flags + "|nonblock" : flags;
}

// What to put before a function that has a system call of the same name and parameters.
std::string Generator::route() {
  return one_in(2) ? "" : options_.inline_calls && !one_in(3) ? "inline " : "syscall ";
}

Words Generator::open() {
  const std::string flags = open_flags();
  std::string opening;
  if (one_in(8)) {
    const std::string resolve = pick({"0", "beneath", "no_symlinks", "no_magiclinks"});
    const std::string how =
        join({"how", flags, flags.find("creat") == std::string::npos ? "0" : mode(), resolve}, ":");
    opening = call({options_.inline_calls ? "inline" : "syscall", "openat2", directory(), path(), how, "24"});
  } else if (one_in(8) && !fifos_) {
    return {call({pick({"fopen", "freopen"}), followed_path(), pick({"r", "r+", "w", "wx", "a", "a+"})})};
  } else {
    const bool follows = flags.find("nofollow") == std::string::npos;
    opening = call({route() + "openat", directory(), follows ? followed_path() : path(), flags, mode()});
  }
  // The new descriptor replaces {f}, which stays open for the calls that take one.
  return {"g=" + opening, "fstat {g}", "put {g} x", "dup2 {g} {f}", "close {g}"};
}

std::string Generator::change_of_name() {
  switch (random_() % 14) {
    case 0:
    case 1:
      return call({route() + "mkdirat", directory(), path(), mode()});
    case 2:
    case 3:
    case 4:
      return call({route() + "unlinkat", directory(), path(), pick({"0", "0", "at_removedir"})});
    case 5:
      return call({pick({"unlink", "rmdir", "remove"}), path()});
    case 6:
      return call({"rename", path(), path()});
    case 7:
    case 8:
      return call({route() + "renameat2", directory(), path(), directory(), path(),
                   pick({"0", "0", "noreplace", "exchange"})});
    case 9:
      return call({route() + "linkat", directory(), path(), directory(), path(), "0"});
    case 10:
      return call({route() + "linkat", directory(), followed_path(), directory(), path(), "at_follow"});
    case 11:
    case 12:
      return call(
          {route() + "symlinkat", one_in(4) ? options_.arena + "/" + names() : names(), directory(), path()});
    default:
      return call({route() + "mknodat", directory(), path(), fifos_ ? "s_ififo|0666" : "s_ifreg|0666"});
  }
}

std::string Generator::change_of_metadata() {
  switch (random_() % 11) {
    case 0:
    case 1:
      return call({route() + "fchmodat", directory(), followed_path(), mode()});
    case 2:
      return call({route() + "fchmod", "{f}", mode()});
    case 3:
      return call({"lchmod", path(), mode()});
    case 4:
      return call({route() + "fchownat", directory(), path(), owner(), owner(),
                   pick({"0", "at_nofollow", "at_empty_path"})});
    case 5:
      return call({route() + "fchown", "{f}", owner(), owner()});
    case 6:
      return call({route() + "truncate", followed_path(), pick({"0", "3", "100", "-1"})});
    case 7:
      return call({route() + "utimensat", directory(), path(), pick({"NULL", "times:1"}),
                   pick({"0", "at_nofollow"})});
    case 8:
      return call({route() + "lsetxattr", path(), "user.a", "value", "5", pick({"0", "1", "2"})});
    case 9:
      return call({route() + "removexattr", followed_path(), "user.a"});
    default:
      return one_in(2) ? call({"futimens", "{f}", "times:2"})
                       : call({route() + "fsetxattr", "{f} user.a v 1"});
  }
}

std::string Generator::change_of_context() {
  switch (random_() % 8) {
    case 0:
      return call({"chdir", path()});
    case 1:
    case 2:
      return call({"chmod", options_.arena, "0755 ; chdir", options_.arena});
    case 3:
      return call({"g=open", path(), "opath|directory ; dup2 {g} {d} ; close {g}"});
    case 4:
      return call({"umask", pick({"0", "022", "077", "027"})});
    default:
      return call({"lstat", path()});
  }
}

}  // namespace berm::test
