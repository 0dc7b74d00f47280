// A trapped exec. The broker cannot start a program for the caller, so it decides on its copy of the
// arguments and answers CONTINUE: rules about commands are `checked`, not `sealed`.

#include <elf.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <tuple>
#include <unordered_map>

#include "launcher/base/processes/process.h"
#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"
#include "policy/engine/shared.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Reads lists of strings from the caller a page at a time, since they lie close together.
class WordReader {
 public:
  explicit WordReader(const Trap& trap) : trap_(trap) {}

  // These return 0 or an errno.
  int read_path(uint64_t address, std::string& path) {
    const int error = read_word(address, path, PATH_MAX);
    return error == E2BIG ? ENAMETOOLONG : error;
  }

  int read(uint64_t address, std::vector<std::string>& words) {
    for (; address != 0; address += sizeof(uint64_t)) {
      uint64_t word = 0;
      for (size_t done = 0; done < sizeof word;) {
        const std::string_view bytes = from(address + done);
        if (bytes.empty()) return error_;
        done += bytes.copy(reinterpret_cast<char*>(&word) + done, sizeof word - done);
      }
      if (word == 0) break;
      if (const int error = read_word(word, words.emplace_back(), kMostBytes); error != 0) return error;
    }
    return 0;
  }

 private:
  static constexpr size_t kPage = 4096;
  static constexpr size_t kMostBytes = size_t{8} << 20;  // more than the kernel takes

  // The rest of the page that holds `address`.
  std::string_view from(uint64_t address) {
    const auto [page, added] = pages_.try_emplace(address / kPage);
    if (added) {
      page->second.resize(kPage);
      error_ = pages_.size() * kPage > 4 * kMostBytes
                   ? E2BIG
                   : trap_.read(address - address % kPage, page->second.data(), kPage);
    }
    return error_ == 0 ? std::string_view(page->second).substr(address % kPage) : std::string_view();
  }

  int read_word(uint64_t address, std::string& word, size_t limit) {
    for (;;) {
      const std::string_view bytes = from(address + word.size());
      if (bytes.empty()) return error_;
      const size_t length = std::min(bytes.find('\0'), bytes.size());
      word += bytes.substr(0, length);
      if ((total_ += length + sizeof(uint64_t)) > kMostBytes || word.size() >= limit) return E2BIG;
      if (length < bytes.size()) return 0;
    }
  }

  const Trap& trap_;
  std::unordered_map<uint64_t, std::string> pages_;
  size_t total_ = 0;
  int error_ = 0;
};

// ELFCLASSNONE if it is no ELF file, or cannot be read.
int elf_class(const Pinned& program) {
  const std::string start = read_file(descriptor_path(program.file.get()), EI_NIDENT).value_or("");
  return start.size() == EI_NIDENT && start.starts_with(ELFMAG) ? start[EI_CLASS] : ELFCLASSNONE;
}

// See PlainPrograms.
bool is_plain(Services& services, const Pinned& program) {
  const uint64_t key = PlainPrograms::key_of(program.status);
  if (services.plain_programs.holds(key)) return true;
  const std::string file = descriptor_path(program.file.get());
  if (elf_class(program) != ELFCLASS64 || linkage_of(AT_FDCWD, file.c_str()) == Linkage::kForeign)
    return false;
  // Some file systems keep whole seconds, so a file that has only just changed could change again unnoticed.
  if (program.status.st_ctim.tv_sec + 2 >= time(nullptr)) return true;
  services.plain_programs.add(key);
  const size_t offset = offsetof(SharedHeader, plain_programs) + PlainPrograms::place_of(key) * sizeof key;
  // Without it the shim only looks for itself.
  std::ignore = pwrite(services.shared_descriptor, &key, sizeof key, static_cast<off_t>(offset));
  return true;
}

// For programs that are about to fail in a way that would not mention berm.
std::string forewarning(const Services& services, const Pinned& program, bool plain) {
  const std::string name = escaped(name_of(program.path));
  if (name == "bwrap")
    return "berm: bubblewrap cannot start in a sealed run. " + std::string(kNestingAdvice) + "\n";
  if ((program.status.st_mode & S_ISUID) != 0 && program.status.st_uid != geteuid() &&
      (name == "sudo" || name == "su" || name == "doas" || name == "pkexec")) {
    return "berm: " + name + " cannot gain privileges in a sealed run. Ask the user to run that command.\n";
  }
  if (!plain && elf_class(program) == ELFCLASS32) {
    return "berm: " + name +
           " is a 32-bit program, which cannot run in a sealed run. The user can start berm with --mode "
           "preload.\n";
  }
  if (program.kind != FileKind::kFile || services.cage.grants().covers(program.path, Grants::Access::kRead))
    return "";
  return "berm: " + escaped(program.path) +
         " cannot be started: it is new in a directory that berm had to split to hide " +
         "something beneath it. Put it in the workspace or $TMPDIR.\n";
}

}  // namespace

Reply serve_exec(Services& services, Trap& trap) {
  const bool relative = trap.syscall().number == SYS_execveat;
  const int first = relative ? 1 : 0;
  const int flags = relative ? trap.int_argument(4) : 0;
  PathArgument argument{.directory = relative ? trap.int_argument(0) : AT_FDCWD,
                        .lookup = Lookup::kNoFollow,
                        .may_be_empty = (flags & AT_EMPTY_PATH) != 0};
  WordReader reader(trap);
  std::string text;
  if (const int error = reader.read_path(trap.argument(first), text); error != 0) {
    return refuse_unreadable(services, trap, error);
  }
  // On most systems /bin is a symlink, which would send every shell down pin()'s slow way.
  static const std::string kBin = real_path("/bin");
  if (text.starts_with("/bin/") && !trap.may_lack_root) text.replace(0, strlen("/bin"), kBin);
  Exec exec{.caller = trap};
  Pinned program;
  // With the broker's own rights, since the kernel will check the caller's.
  int error = pin(trap, argument, text, 0, program);
  exec.path = program.path;
  if (error == 0 && program.kind == FileKind::kSymlink) {
    argument.lookup = Lookup::kFollow;
    error = (flags & AT_SYMLINK_NOFOLLOW) != 0 ? ELOOP : pin(trap, argument, text, 0, program);
  }
  if (error != 0) return refuse_unreadable(services, trap, error);
  // A search of PATH tries many names that cannot be started; those are no events.
  if (program.kind == FileKind::kAbsent) return Reply::error(ENOENT);
  if (program.ending.slash && program.kind != FileKind::kDirectory) return Reply::error(ENOTDIR);
  if (!S_ISREG(program.status.st_mode) || (program.status.st_mode & 0111) == 0) return Reply::error(EACCES);

  error = reader.read(trap.argument(first + 1), exec.argv);
  if (error != 0) return refuse_unreadable(services, trap, error);
  exec.environment = Variables([&] {
    Variables::Entries entries;
    error = reader.read(trap.argument(first + 2), entries);
    return entries;
  });
  exec.real_path = program.path;
  const bool plain = is_plain(services, program);
  exec.may_be_script = !plain;
  if (!trap.is_waiting()) return Reply::error(ESRCH);
  if (const Ruling ruling = services.gate.exec(exec); ruling.error != 0) return trap.refuse(ruling);
  // It was judged without some of its variables.
  if (error != 0) return refuse_unreadable(services, trap, error);
  write_to_stderr_of(trap.pid, forewarning(services, program, plain));
  return Reply::go_on();
}

}  // namespace berm
