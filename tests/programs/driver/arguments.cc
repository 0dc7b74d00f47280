#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

namespace driver {
namespace {

const std::map<std::string, long> kNames = {
    {"rdonly", O_RDONLY},
    {"wronly", O_WRONLY},
    {"rdwr", O_RDWR},
    {"creat", O_CREAT},
    {"excl", O_EXCL},
    {"trunc", O_TRUNC},
    {"append", O_APPEND},
    {"nofollow", O_NOFOLLOW},
    {"directory", O_DIRECTORY},
    {"tmpfile", O_TMPFILE},
    {"opath", O_PATH},
    {"cloexec", O_CLOEXEC},
    {"nonblock", O_NONBLOCK},
    {"noatime", O_NOATIME},
    {"cwd", AT_FDCWD},
    {"at_removedir", AT_REMOVEDIR},
    {"at_follow", AT_SYMLINK_FOLLOW},
    {"at_nofollow", AT_SYMLINK_NOFOLLOW},
    {"at_empty_path", AT_EMPTY_PATH},
    {"at_eaccess", AT_EACCESS},
    {"noreplace", RENAME_NOREPLACE},
    {"exchange", RENAME_EXCHANGE},
    {"whiteout", RENAME_WHITEOUT},
    {"beneath", RESOLVE_BENEATH},
    {"in_root", RESOLVE_IN_ROOT},
    {"no_symlinks", RESOLVE_NO_SYMLINKS},
    {"no_magiclinks", RESOLVE_NO_MAGICLINKS},
    {"lock_ex", LOCK_EX},
    {"lock_nb", LOCK_NB},
    {"lock_un", LOCK_UN},
    {"r_ok", R_OK},
    {"w_ok", W_OK},
    {"s_ifreg", S_IFREG},
    {"s_ififo", S_IFIFO},
    {"s_ifchr", S_IFCHR},
    {"sa_restart", SA_RESTART},
    {"sigterm", SIGTERM},
    {"sigkill", SIGKILL},
    {"sigusr1", SIGUSR1},
    {"sigxfsz", SIGXFSZ},
    {"rlimit_fsize", RLIMIT_FSIZE},
    {"rlimit_nofile", RLIMIT_NOFILE},
    {"ptrace_seize", PTRACE_SEIZE},
    {"pr_set_dumpable", PR_SET_DUMPABLE},
    {"tiocsti", TIOCSTI},
};

std::optional<long> parse_number(const std::string& word) {
  if (word.empty()) return std::nullopt;
  long value = 0;
  for (const std::string& part : berm::split(word, '|')) {
    char* end = nullptr;
    const unsigned long literal = strtoul(part.c_str(), &end, 0);
    if (*end != '\0' && !kNames.contains(part)) return std::nullopt;
    value |= *end == '\0' ? static_cast<long>(literal) : kNames.at(part);
  }
  return value;
}

}  // namespace

char swapped_text[4096];

std::string Arguments::word() {
  if (position_ == words_.size()) return "";
  const std::string& text = words_[position_++];
  return text == "''" ? "" : berm::unescaped(text);
}

long Arguments::number() {
  const std::string text = word();
  const std::optional<long> value = parse_number(text);
  if (!value && !text.empty()) usage_error("not a number: " + text);
  return value.value_or(0);
}

void* Arguments::pointer() {
  if (position_ == words_.size()) return nullptr;
  const std::string text = word();
  if (text == "NULL") return nullptr;
  if (text == "BAD") return reinterpret_cast<void*>(8);
  if (text == "WILD") return mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (text == "SWAPPED") return swapped_text;
  if (text == "BUFFER") return memory_.emplace_back(4096, '\0').data();

  Arguments fields(berm::split(text, ':'));
  const std::string kind = text.find(':') == std::string::npos ? "" : fields.word();
  if (kind == "how") {
    const open_how how{fields.next<__u64>(), fields.next<__u64>(), fields.next<__u64>()};
    return keep(&how, sizeof how);
  }
  if (kind == "times") {  // also serves as two timevals or a utimbuf
    const long seconds = fields.number();
    const timespec times[] = {{seconds, 0}, {seconds, 0}};
    return keep(times, sizeof times);
  }
  return keep(text.data(), text.size());
}

long Arguments::number_or_pointer() {
  const bool numeric = position_ == words_.size() || parse_number(words_[position_]);
  return numeric ? number() : reinterpret_cast<long>(pointer());
}

std::string Arguments::rest() {
  const Words remaining(words_.begin() + static_cast<long>(position_), words_.end());
  position_ = words_.size();
  return berm::join(remaining, " ");
}

void* Arguments::keep(const void* bytes, size_t size) {
  return memory_.emplace_back(static_cast<const char*>(bytes), size).data();
}

}  // namespace driver
