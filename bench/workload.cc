// berm-workload WORK COUNT [PLACE]: makes calls in a loop in the current directory, and prints "NAME NUMBER"
// lines, in nanoseconds unless the name says otherwise. PLACE is a directory, or "tmp" for $TMPDIR.

#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <vector>

namespace {

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

// A refused call must not pass for a fast one.
template <typename T>
T must(T result) {
  if (result >= 0) return result;
  perror("berm-workload");
  _exit(1);
}

class Timings {
 public:
  explicit Timings(std::string name) : name_(std::move(name)) {}
  ~Timings() {
    std::sort(samples_.begin(), samples_.end());
    printf("%s %.0f\n%s.p99 %.0f\n%s.max %.0f\n", name_.c_str(), samples_[samples_.size() / 2], name_.c_str(),
           samples_[samples_.size() * 99 / 100], name_.c_str(), samples_.back());
  }

  template <typename Call>
  void time(Call call) {
    const double start = now();
    call();
    samples_.push_back(now() - start);
  }

 private:
  std::string name_;
  std::vector<double> samples_;
};

void create(const std::string& path) { close(must(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644))); }

void cycle(const std::string& path) {
  create(path);
  must(unlink(path.c_str()));
}

void wait_for_children() {
  for (int status = 0; wait(&status) > 0;) must(-status);
}

void time_reads(int count) {
  mkdir("source", 0755);
  if (access("source/read.txt", F_OK) != 0) create("source/read.txt");
  Timings timings("open");
  for (int i = 0; i < count; ++i) timings.time([] { close(must(open("source/read.txt", O_RDONLY))); });
}

void time_cycles(int count, const std::string& place) {
  const std::string path = place + "/cycle.txt";
  Timings timings("cycle");
  for (int i = 0; i < count; ++i) timings.time([&] { cycle(path); });
}

void time_changes(int count, const std::string& place, const std::string& prefix) {
  const std::string from = place + "/made.txt";
  const std::string to = place + "/moved.txt";
  Timings creates(prefix + "create");
  Timings renames(prefix + "rename");
  Timings unlinks(prefix + "unlink");
  for (int i = 0; i < count; ++i) {
    creates.time([&] { create(from); });
    renames.time([&] { must(rename(from.c_str(), to.c_str())); });
    unlinks.time([&] { must(unlink(to.c_str())); });
  }
}

void time_spawns(int count) {
  char name[] = "true";
  char* const arguments[] = {name, nullptr};
  Timings timings("exec");
  for (int i = 0; i < count; ++i) {
    timings.time([&] {
      pid_t child = 0;
      must(-posix_spawn(&child, "/bin/true", nullptr, nullptr, arguments, environ));
      wait_for_children();
    });
  }
}

struct Server {
  Server() : listener(must(socket(AF_INET, SOCK_STREAM, 0))) {
    socklen_t size = sizeof address;
    must(bind(listener, reinterpret_cast<sockaddr*>(&address), size));
    must(listen(listener, 16));
    must(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size));
  }

  void connect_to(int client) const {
    must(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address));
  }

  int listener;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

void time_connects(int count) {
  const Server server;
  Timings timings("connect");
  for (int i = 0; i < count; ++i) {
    const int client = must(socket(AF_INET, SOCK_STREAM, 0));
    timings.time([&] { server.connect_to(client); });
    close(must(accept(server.listener, nullptr, nullptr)));
    close(client);
  }
}

// One process at both ends, so that the figure does not depend on where two are scheduled.
void time_stream(int blocks) {
  const Server server;
  const int client = must(socket(AF_INET, SOCK_STREAM, 0));
  server.connect_to(client);
  const int peer = must(accept(server.listener, nullptr, nullptr));
  std::vector<char> block(32768);
  Timings timings("stream");
  for (int i = 0; i < blocks; ++i) {
    timings.time([&] {
      must(write(client, block.data(), block.size()));
      must(recv(peer, block.data(), block.size(), MSG_WAITALL));
    });
  }
}

// The peak memory of the process above, which under berm is the supervisor.
void print_supervisor_memory() {
  FILE* const status = fopen(("/proc/" + std::to_string(getppid()) + "/status").c_str(), "r");
  char line[256];
  while (status != nullptr && fgets(line, sizeof line, status) != nullptr) {
    if (strncmp(line, "VmHWM:", 6) == 0) printf("peak.kB %ld\n", strtol(line + 6, nullptr, 10));
  }
  if (status != nullptr) fclose(status);
}

// Each file has a name of its own, and is removed again so that the disk is not what is measured.
void touch_files(int count) {
  for (int i = 0; i < count; ++i) cycle("touched-" + std::to_string(i));
  print_supervisor_memory();
}

void repeat_events(int count) {
  for (int i = 0; i < count / 2; ++i) cycle("event.txt");
  print_supervisor_memory();
}

void crowd(int processes) {
  constexpr int kCycles = 32000;
  const double start = now();
  for (int index = 0; index < processes; ++index) {
    if (must(fork()) != 0) continue;
    const std::string path = "crowd-" + std::to_string(index);
    for (int i = 0; i < kCycles / processes; ++i) cycle(path);
    _exit(0);
  }
  wait_for_children();
  printf("cycle %.0f\n", (now() - start) / kCycles);
}

// Guarded changes in one process, while another opens a large file for writing and so has it copied.
void time_beside_copy(const std::string& large) {
  const double start = now();
  const pid_t copier = must(fork());
  if (copier == 0) _exit(open(large.c_str(), O_WRONLY) < 0 ? 1 : 0);
  Timings timings("cycle");
  int status = 0;
  do {
    timings.time([] { cycle("beside.txt"); });
  } while (waitpid(copier, &status, WNOHANG) == 0);
  must(-status);
  printf("copy %.0f\n", now() - start);
}

std::string temp_directory() {
  const char* const directory = getenv("TMPDIR");
  return directory != nullptr ? directory : "/tmp";
}

void time_all_calls(int count) {
  std::string scratch = temp_directory() + "/berm-workload-XXXXXX";
  must(mkdtemp(scratch.data()) != nullptr ? 0 : -1);
  time_reads(count * 10);
  time_changes(count, scratch, "scratch-");
  time_changes(count, ".", "");
  time_connects(count / 5 + 1);
  time_spawns(count / 10 + 1);
  rmdir(scratch.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string work = argc > 2 ? argv[1] : "";
  const int count = argc > 2 ? std::max(static_cast<int>(strtol(argv[2], nullptr, 10)), 1) : 0;
  const std::string place = argc <= 3 ? "." : strcmp(argv[3], "tmp") == 0 ? temp_directory() : argv[3];
  if (work == "calls") {
    time_all_calls(count);
  } else if (work == "open") {
    time_reads(count);
  } else if (work == "cycle") {
    mkdir(place.c_str(), 0755);
    time_cycles(count, place);
  } else if (work == "exec") {
    time_spawns(count);
  } else if (work == "stream") {
    time_stream(count);
  } else if (work == "touch") {
    touch_files(count);
  } else if (work == "events") {
    repeat_events(count);
  } else if (work == "crowd") {
    crowd(count);
  } else if (work == "beside-copy") {
    time_beside_copy(place);
  } else {
    fputs("usage: berm-workload calls|open|cycle|exec|stream|touch|events|crowd|beside-copy COUNT [PLACE]\n",
          stderr);
    return 2;
  }
  return 0;
}
