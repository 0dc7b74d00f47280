// A server and a client of HTTPS on loopback, quick enough to show what a proxy between them costs.
//
//   berm-web serve COMMAND...       runs COMMAND beside a server, named in $WEB_PORT and $SSL_CERT_FILE
//   berm-web mitmproxy COMMAND...   puts mitmdump in front of that server
//   berm-web ask COUNT              prints what a small request takes, in nanoseconds
//   berm-web fetch BYTES            takes a reply of that size, and prints the peak memory of berm-proxy

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <thread>

#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/process.h"
#include "launcher/proxy/authority.h"
#include "launcher/proxy/exchange.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kHost = "localhost";

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// Names its port in $WEB_PORT.
Fd listen_anywhere() {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener.get(), any, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), any, &size) != 0) {
    throw_errno("cannot listen");
  }
  setenv("WEB_PORT", std::to_string(ntohs(address.sin_port)).c_str(), 1);
  return listener;
}

Fd dial() {
  Fd server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(std::stoi(environment_value("WEB_PORT")));
  return connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(server)
             : Fd();
}

// It inherits stdout, where its figures go.
bool run(const Words& command) {
  const pid_t child = fork();
  if (child == 0) {
    execvp(command.at(0).c_str(), c_strings(command).data());
    _exit(127);
  }
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// The path is the size of the reply.
void answer(Fd socket, Authority& authority) {
  static const std::string kFilling(Stream::kPlenty, 'x');
  Stream client(std::move(socket));
  if (!client.start_tls(authority.pose_as(kHost), kForever)) return;
  for (;;) {
    MessageReader request(MessageReader::Kind::kRequest);
    if (!read_request_head(client, request, nullptr, kForever)) return;
    size_t left = std::stoul(request.head().target.substr(1));
    Head head{.status = 200, .reason = "OK"};
    head.frame(left);
    for (std::string text = head.text(); left > 0 && !client.is_broken(); text.clear()) {
      const size_t size = std::min(left, kFilling.size());
      client.send(text.append(kFilling, 0, size));
      client.flush();
      left -= size;
    }
  }
}

[[noreturn]] void serve(const Words& command) {
  Authority authority({kHost}, "");
  const std::string roots = environment_value("TMPDIR") + "/web.pem";
  replace_file(roots, authority.certificate());
  setenv("SSL_CERT_FILE", roots.c_str(), 1);
  const Fd listener = listen_anywhere();
  std::thread([&] {
    while (Fd client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)})
      std::thread(answer, std::move(client), std::ref(authority)).detach();
  }).detach();
  _exit(run(command) ? 0 : 1);
}

bool behind_mitmproxy(const Words& command) {
  const std::string server = environment_value("WEB_PORT");
  const std::string home = environment_value("TMPDIR") + "/mitmproxy";
  listen_anywhere();  // only to find a free port
  Helper proxy({"/usr/bin/mitmdump", "-q", "--listen-host", "127.0.0.1", "-p", environment_value("WEB_PORT"),
                "--mode", "reverse:https://localhost:" + server, "--set", "confdir=" + home, "--set",
                "ssl_verify_upstream_trusted_ca=" + environment_value("SSL_CERT_FILE")},
               {});
  while (!dial()) {
    if (proxy.wait(50 * kMillisecond)) throw Error("mitmdump ended: " + proxy.output());
  }
  setenv("SSL_CERT_FILE", (home + "/mitmproxy-ca-cert.pem").c_str(), 1);
  return run(command);
}

class Connection {
 public:
  explicit Connection(Authority& authority) : server_(dial()) {
    if (!server_.start_tls(authority.call(kHost), kForever))
      throw Error(handshake_failure(server_.tls(), server_.tls_error()));
  }

  void get(size_t size = 1000) {
    server_.send(
        Head{.method = "GET", .target = "/" + std::to_string(size), .fields = {{"Host", kHost}}}.text());
    MessageReader reply(MessageReader::Kind::kReply);
    while (!reply.is_done() && reply.problem().empty() && await({{server_, true}})) {
      // The first pauses after the head.
      for (int twice = 0; twice < 2; ++twice) size -= reply.feed(server_.input, server_.has_ended()).size();
    }
    if (size != 0 || reply.head().status != 200) throw Error("a request failed: " + reply.head().reason);
  }

 private:
  Stream server_;
};

template <typename Work>
uint64_t median_of(int count, const Work& work) {
  std::vector<uint64_t> times(count);
  for (uint64_t& time : times) {
    const uint64_t start = monotonic_ns();
    work();
    time = monotonic_ns() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void ask(Authority& authority, int count) {
  constexpr int kAtOnce = 4;
  Connection kept(authority);
  printf("kept %lu\n", median_of(count, [&] { kept.get(); }));
  printf("fresh %lu\n", median_of(count / 10 + 1, [&] { Connection(authority).get(); }));
  const uint64_t all = median_of(1, [&] {
    std::future<void> clients[kAtOnce];
    for (auto& client : clients) {
      client = std::async(std::launch::async, [&] {
        Connection own(authority);
        for (int left = count; left > 0; --left) own.get();
      });
    }
    for (auto& client : clients) client.get();
  });
  printf("each %lu\n", all / count / kAtOnce);
}

void fetch(Authority& authority, size_t size) {
  Connection(authority).get(size);
  for (const pid_t pid : descendants_of(getppid())) {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status").value_or("");
    if (status.starts_with("Name:\tberm-proxy\n"))
      printf("peak.kB %lu\n", std::stoul(status.substr(status.find("VmHWM:") + 6)));
  }
}

bool play(const std::string& part, const Words& words) {
  if (part == "serve") serve(words);
  if (part == "mitmproxy") return behind_mitmproxy(words);
  Authority authority({kHost}, read_file(environment_value("SSL_CERT_FILE")).value_or(""));
  part == "ask" ? ask(authority, std::stoi(words.at(0))) : fetch(authority, std::stoul(words.at(0)));
  return true;
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw berm::Error("usage: berm-web serve|mitmproxy COMMAND... | ask COUNT | fetch BYTES");
    return berm::play(argv[1], {argv + 2, argv + argc}) ? 0 : 1;
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-web: %s\n", failure.what());
    return 1;
  }
}
