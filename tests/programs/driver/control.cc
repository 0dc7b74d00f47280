// Makes a call many times, at once, or at an awkward moment.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

namespace driver {
namespace {

std::string repeat(Words words, Variables& variables) {
  const long count = take_number(words, variables);
  Tally tally;
  for (long i = 1; i <= count; ++i) {
    variables["i"] = std::to_string(i);
    tally.add(evaluate(words, variables));
  }
  return tally.text();
}

std::string as_worker(long index, const Words& words, Variables variables) {
  variables["t"] = std::to_string(index + 1);
  return evaluate(words, variables);
}

std::string in_threads(Words words, Variables& variables) {
  const long count = take_number(words, variables);
  Words answers(count);
  std::latch start(count);
  std::vector<std::thread> threads;
  for (long t = 0; t < count; ++t) {
    threads.emplace_back([&, t] {  // NOLINT(performance-inefficient-vector-operation)
      start.arrive_and_wait();
      answers[t] = as_worker(t, words, variables);
    });
  }
  for (std::thread& thread : threads) thread.join();
  Tally tally;
  for (const std::string& answer : answers) tally.add(answer);
  return tally.text();
}

std::string in_forks(Words words, Variables& variables) {
  const long count = take_number(words, variables);
  int start[2], results[2];
  if (pipe2(start, O_CLOEXEC) != 0 || pipe2(results, O_CLOEXEC) != 0) return answer_for(-1);
  std::vector<pid_t> children;
  for (long t = 0; t < count; ++t) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    close(start[1]);
    berm::read_all(start[0]);
    berm::write_all(results[1], as_worker(t, words, variables) + "\n");
    _exit(0);
  }
  for (const int fd : {start[0], start[1], results[1]}) close(fd);
  Tally tally;
  for (const std::string& line : berm::split(berm::read_all(results[0]).value_or(""), '\n')) {
    if (!line.empty()) tally.add(line);
  }
  close(results[0]);
  for (const pid_t child : children) {
    int status = 0;
    if (waitpid(child, &status, 0) == child && status != 0) tally.add(answer_for_status(status));
  }
  return tally.text();
}

std::string in_background(const Words& words, const Variables& variables) {
  std::thread([=, own = variables]() mutable {
    for (;;) evaluate(words, own);
  }).detach();
  return "ok";
}

// The child shares memory and has a guard page below its stack, as under posix_spawn.
std::string on_small_stack(const Words& words, const Variables& variables) {
  constexpr size_t kGuard = 65536, kStack = 8192;
  struct Job {
    ReadyCall call;
    int error = 0;
  } job{{words, variables}};
  auto* memory = static_cast<char*>(mmap(nullptr, 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(memory + kGuard, kStack, PROT_READ | PROT_WRITE);
  const auto body = [](void* pointer) {
    auto* own = static_cast<Job*>(pointer);
    if (own->call.make() < 0) own->error = errno;
    return 0;
  };
  int status = 0;
  waitpid(clone(body, memory + kGuard + kStack, CLONE_VM | CLONE_VFORK | SIGCHLD, &job), &status, 0);
  errno = job.error;
  return job.error ? answer_for(-1) : answer_for_status(status);
}

const ReadyCall* timer_call = nullptr;
std::atomic<long> timer_calls, timer_failures;
itimerval timer_interval;

// Set again after each call, so that a slow handler cannot starve the program.
void on_timer(int) {
  const int saved = errno;
  const long result = timer_call ? timer_call->make() : 0;
  if (result < 0) ++timer_failures;
  if (result >= 0 && timer_call && timer_call->arguments.opens) close(static_cast<int>(result));
  ++timer_calls;
  setitimer(ITIMER_REAL, &timer_interval, nullptr);
  errno = saved;
}

std::string start_timer(Words words, Variables& variables) {
  struct sigaction action {};
  action.sa_handler = on_timer;
  action.sa_flags = static_cast<int>(take_number(words, variables));
  timer_interval.it_value.tv_usec = take_number(words, variables);
  if (!words.empty()) timer_call = new ReadyCall(words, variables);
  sigaction(SIGALRM, &action, nullptr);
  return answer_for(setitimer(ITIMER_REAL, &timer_interval, nullptr));
}

std::string stop_timer(Arguments&) {
  while (timer_calls == 0) pause();
  signal(SIGALRM, SIG_IGN);
  return timer_failures > 0 ? "handler_failed" : "ok";
}

std::string keeps_errno(const Words& words, const Variables& variables) {
  const ReadyCall call(words, variables);
  errno = EDOM;
  const long result = call.make();
  return result >= 0 && errno != EDOM ? "clobbered:" + answer_for(-1) : answer_for(result);
}

bool is_blocked(pid_t thread) {
  const std::string stat = berm::read_file("/proc/" + std::to_string(thread) + "/stat").value_or("");
  return stat.find(") S ") != std::string::npos || stat.find(") D ") != std::string::npos;
}

template <bool AtOnce>
std::string cancel_during(const Words& words, const Variables& variables) {
  struct Job {
    ReadyCall call;
    std::atomic<pid_t> thread = 0;
    bool unwound = false;
  } job{{words, variables}};
  const auto body = [](void* pointer) -> void* {
    struct Witness {
      Job* job;
      ~Witness() { job->unwound = true; }
    } witness{static_cast<Job*>(pointer)};
    witness.job->thread = gettid();
    if (AtOnce) pthread_cancel(pthread_self());
    witness.job->call.make();
    return nullptr;
  };
  pthread_t thread;
  pthread_create(&thread, nullptr, body, &job);
  if (!AtOnce) {
    while (!is_blocked(job.thread)) usleep(1000);
    pthread_cancel(thread);
  }
  void* ending = nullptr;
  pthread_join(thread, &ending);
  return ending != PTHREAD_CANCELED ? "returned" : job.unwound ? "cancelled" : "not_unwound";
}

std::string sixth_register_after(const Words& words, const Variables& variables) {
  const ReadyCall call(words, variables);
  unsigned long value = 0;
  call.make();
#if defined(__x86_64__)
  asm volatile("mov %%r9, %0" : "=r"(value));
#elif defined(__aarch64__)
  asm volatile("mov %0, x5" : "=r"(value));
#endif
  return std::to_string(value);
}

std::string wait_for_line(Arguments&) {
  for (char byte = 0; byte != '\n';) {
    if (read(STDIN_FILENO, &byte, 1) != 1) return "end_of_input";
  }
  return "resumed";
}

int set_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  return setrlimit(resource, &limit);
}

int announce_forks() {
  return pthread_atfork([] { berm::write_all(STDOUT_FILENO, "atfork\n"); }, nullptr, nullptr);
}

int catch_signal(int number) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  return sigaction(number, &action, nullptr);
}

std::string show_environment(Arguments&) {
  Words variables;
  for (char** variable = environ; variable && *variable; ++variable) variables.emplace_back(*variable);
  return berm::escaped(berm::join(variables, " "));
}

std::string list_descriptors(Arguments&) {
  Words open;
  for (int fd = 0; fd < 4096; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) open.push_back(std::to_string(fd));
  }
  return berm::join(open, "/");
}

const Family<Wrapper> kWrappers = {
    {"repeat", repeat},                        // N CALL, with {i} from 1 to N
    {"threads", in_threads},                   // N CALL, with {t} from 1 to N, released together
    {"forks", in_forks},                       // likewise
    {"background", in_background},             // CALL, over and over in a thread until the driver ends
    {"small_stack", on_small_stack},           // PRIMITIVE, on 8 KiB
    {"timer", start_timer},                    // SA_FLAGS MICROSECONDS [PRIMITIVE to make in the handler]
    {"keeps_errno", keeps_errno},              // PRIMITIVE
    {"cancel", cancel_during<true>},           // PRIMITIVE, in a thread that is cancelled on entry
    {"cancel_blocked", cancel_during<false>},  // or once it has blocked
    {"sixth_register", sixth_register_after},  // PRIMITIVE
};

const Family<Query> kQueries = {
    {"stop_timer", stop_timer},
    {"wait", wait_for_line},
    {"echo", [](Arguments& arguments) { return arguments.rest(); }},
    {"environ", show_environment},
    {"descriptors", list_descriptors},
};

const Family<Primitive> kSettings = {
    {"usleep", calls(usleep)},      {"setrlimit", calls(set_limit)},   {"clearenv", calls(clearenv)},
    {"catch", calls(catch_signal)}, {"atfork", calls(announce_forks)},
};

}  // namespace
}  // namespace driver
