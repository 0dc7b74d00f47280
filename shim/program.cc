#include "shim/program.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "shim/conversation.h"
#include "shim/hook.h"
#include "shim/kernel.h"
#include "shim/proc_self.h"
#include "shim/resolve.h"

namespace berm::shim {
namespace {

std::string_view with_terminator(const char* text) { return {text, strlen(text) + 1}; }

// The number that fitted; `complete` is cleared if that was not all.
uint32_t append_words(Conversation& supervisor, char* const* words, bool& complete) {
  uint32_t count = 0;
  while (complete && words != nullptr && words[count] != nullptr) {
    complete = supervisor.append(with_terminator(words[count]));
    count += complete ? 1 : 0;
  }
  return count;
}

[[gnu::noinline]] long ask_supervisor(const Context& run, const Program& program, Linkage linkage) {
  const PathSpace space;
  if (!space) return -ENOMEM;
  const PathArgument argument{.directory = program.directory,
                              .address = reinterpret_cast<uint64_t>(program.path),
                              .lookup = Lookup::kNoFollow,
                              .may_be_empty = (program.flags & AT_EMPTY_PATH) != 0};
  Target file;
  PathEnding ending;
  if (const long error = resolve(argument, space, space->first, file, ending); error != 0) return error;
  Text directory(space->second, sizeof space->second);
  descriptor_name(program.working_directory, directory);

  Conversation supervisor(*run.mailbox);
  if (Slot* const slot = supervisor.slot()) {
    supervisor.append(with_terminator(space->first));
    supervisor.append(with_terminator(directory.data()));
    slot->complete = true;
    slot->argument_count = append_words(supervisor, program.arguments, slot->complete);
    append_words(supervisor, program.environment, slot->complete);
    slot->linkage = linkage;
    slot->spawns = program.spawns;
  }
  return supervisor.ask(Ask::kExec);
}

long check_executable(int directory, const char* path, int flags, struct stat& status) {
  const int lookup = flags & (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
  if (const long error = raw_syscall(SYS_newfstatat, directory, path, &status, lookup); error != 0)
    return error;
  if (S_ISLNK(status.st_mode)) return -ELOOP;
  if (!S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0) return -EACCES;
  if ((status.st_mode & 0111) == 0111) return 0;
  return raw_syscall(SYS_faccessat2, directory, path, X_OK, lookup | AT_EACCESS) == -EACCES ? -EACCES : 0;
}

}  // namespace

long check_executable(int directory, const char* path, int flags) {
  struct stat status {};
  return check_executable(directory, path, flags, status);
}

long clear_to_start(const Context& run, const Program& program, Linkage& linkage) {
  struct stat status {};
  if (const long error = check_executable(program.directory, program.path, program.flags, status); error != 0)
    return error;
  if (run.sealed() && run.header->plain_programs.holds(PlainPrograms::key_of(status))) return 0;
  char own_name[32];
  const char* path = program.path;
  if (path == nullptr || *path == '\0') {
    path = (Text(own_name, sizeof own_name) << "/proc/self/fd/" << static_cast<unsigned>(program.directory))
               .data();
  }
  // Where the pass does not cover reads, looking would be a read of the program's own in the audit.
  if (run.preload() || run.header->pass.reads) linkage = linkage_of(program.directory, path);
  return run.preload() ? ask_supervisor(run, program, linkage) : 0;
}

FileSizeSignalGuard::FileSizeSignalGuard(const Context& run) {
  if (run.image->limits.max_file_size == kUnlimited) return;
  const uint64_t ignore[4] = {reinterpret_cast<uint64_t>(SIG_IGN)};
  active_ = raw_syscall(SYS_rt_sigaction, SIGXFSZ, ignore, saved_, sizeof(uint64_t)) == 0;
}

FileSizeSignalGuard::~FileSizeSignalGuard() {
  if (active_) raw_syscall(SYS_rt_sigaction, SIGXFSZ, saved_, nullptr, sizeof(uint64_t));
}

long exec_program(const Program& program) {
  return start_program(program, [&](char* const* environment) {
    const Syscall syscall = program.directory == AT_FDCWD && program.flags == 0
                                ? make_syscall(SYS_execve, program.path, program.arguments, environment)
                                : make_syscall(SYS_execveat, program.directory, program.path,
                                               program.arguments, environment, program.flags);
    return context().sealed() ? ask_broker(syscall) : perform(syscall);
  });
}

}  // namespace berm::shim
