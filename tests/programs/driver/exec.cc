// The exec family. Each takes a program and gives it the rest of the line as its one argument, so
// "execv {self} unlink a" has a second driver delete a file. The environment is empty wherever the function
// takes one. The answer is the errno, or how the program ended.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

#ifdef __x86_64__
// Programs linked before glibc 2.15 call this version. It is absent from the static library.
extern "C" decltype(posix_spawn) old_posix_spawn __attribute__((weak));
asm(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
#endif

namespace driver {
namespace {

char* const kNoEnvironment[] = {nullptr};

struct Command {
  explicit Command(Arguments& arguments) : program(arguments.word()), argument(arguments.rest()) {}
  Command(const Command&) = delete;

  std::string program;
  std::string argument;
  char* argv[3] = {program.data(), argument.empty() ? nullptr : argument.data(), nullptr};
};

using Exec = int (*)(char** argv);

std::string wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return answer_for_status(status);
}

// The child of vfork shares memory, so it can hand its errno back.
std::string in_vfork_child(Exec exec, char** argv) {
  volatile int error = 0;
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) {
    exec(argv);     // NOLINT(clang-analyzer-unix.Vfork)
    error = errno;  // NOLINT(clang-analyzer-unix.Vfork)
    _exit(127);
  }
  std::string ending = wait_for(child);
  errno = error;
  return error ? answer_for(-1) : ending;
}

Wrapper execs(Exec exec) {
  return [=](const Words& words, const Variables& variables) {
    Arguments arguments(substituted(words, variables));
    Command command(arguments);
    return in_vfork_child(exec, command.argv);
  };
}

std::string spawn_with(decltype(posix_spawn)* spawn, Arguments& arguments,
                       const posix_spawn_file_actions_t* actions = nullptr) {
  Command command(arguments);
  pid_t child = 0;
  errno = spawn(&child, command.argv[0], actions, nullptr, command.argv, kNoEnvironment);
  return errno ? answer_for(-1) : wait_for(child);
}

Wrapper spawns(decltype(posix_spawn)* spawn) {
  return [=](const Words& words, const Variables& variables) {
    Arguments arguments(substituted(words, variables));
    return spawn_with(spawn ? spawn : posix_spawn, arguments);
  };
}

// DIRECTORY FILE PROGRAM ...: file actions enter the directory and send the program's output to the file.
std::string spawn_redirected(const Words& words, const Variables& variables) {
  Arguments arguments(substituted(words, variables));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, arguments.word().c_str());
  posix_spawn_file_actions_addopen(&actions, 1, arguments.word().c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  std::string answer = spawn_with(posix_spawn, arguments, &actions);
  posix_spawn_file_actions_destroy(&actions);
  return answer;
}

Wrapper through_shell(int (*run)(const char*)) {
  return [=](const Words& words, const Variables& variables) {
    Arguments arguments(substituted(words, variables));
    const Command command(arguments);
    const int status = run((command.program + " '" + command.argument + "'").c_str());
    return status < 0 ? answer_for(-1) : answer_for_status(status);
  };
}

int run_with_popen(const char* line) {
  FILE* stream = popen(line, "w");
  return stream ? pclose(stream) : -1;
}

// Replaces the driver itself.
std::string become(const Words& words, const Variables& variables) {
  Arguments arguments(substituted(words, variables));
  Command command(arguments);
  return answer_for(execv(command.argv[0], command.argv));
}

const Family<Wrapper> kExecs = {
    {"execve", execs([](char** argv) { return execve(argv[0], argv, kNoEnvironment); })},
    {"execve_null", execs([](char** argv) { return execve(argv[0], argv, nullptr); })},
    {"execv", execs([](char** argv) { return execv(argv[0], argv); })},
    {"execvp", execs([](char** argv) { return execvp(argv[0], argv); })},
    {"execvpe", execs([](char** argv) { return execvpe(argv[0], argv, kNoEnvironment); })},
    {"execl", execs([](char** argv) { return execl(argv[0], argv[0], argv[1], nullptr); })},
    {"execlp", execs([](char** argv) { return execlp(argv[0], argv[0], argv[1], nullptr); })},
    {"execle", execs([](char** argv) {
       return execle(argv[0], argv[0], argv[1] ? argv[1] : "", nullptr, kNoEnvironment);
     })},
    {"execveat", execs([](char** argv) { return execveat(AT_FDCWD, argv[0], argv, kNoEnvironment, 0); })},
    {"fexecve", execs([](char** argv) { return fexecve(open(argv[0], O_PATH), argv, kNoEnvironment); })},
    {"posix_spawn", spawns(posix_spawn)},
    {"posix_spawnp", spawns(posix_spawnp)},
#ifdef __x86_64__
    {"old_posix_spawn", spawns(old_posix_spawn)},
#endif
    {"spawn_redirected", spawn_redirected},
    {"system", through_shell(system)},
    {"popen", through_shell(run_with_popen)},
    {"become", become},
};

// A primitive too, for the wrappers that need one: PROGRAM.
const Family<Primitive> kPrimitives = {
    {"exec_now", calls(+[](char* program) {
       char* argv[] = {program, nullptr};
       return execve(program, argv, environ);
     })},
};

}  // namespace
}  // namespace driver
