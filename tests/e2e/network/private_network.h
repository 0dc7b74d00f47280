#pragma once

// A network of the test's own, with nothing in it but loopback, and the servers that tests put there.
//
//   allowed.test, www.allowed.test   192.0.2.1        other.test, ads.tracker.test   192.0.2.2
//   six.test                         2001:db8::1      linked.test                    169.254.7.7
//   the name server                  127.0.0.53       /run is empty

#include <sys/socket.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "policy/support/fd.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {

// Moves the test program into the namespaces, once, and skips where it cannot.
class PrivateNetwork : public EndToEnd {
 protected:
  void SetUp() override;

  // Runs statements under berm, with `socket` imported whole. Each `attempt(lambda: …)` prints "ok" or an
  // errno's name.
  Result python(const std::string& statements, const Words& options = {}) const;
  Words python_command(const std::string& statements) const;

  // Rewrites the private /etc/resolv.conf, for this test and those after it.
  static void set_name_servers(const std::string& text);
};

// A socket bound to "192.0.2.1:80", "/a/path" or "@name", and listening if it is a stream.
class Listener {
 public:
  explicit Listener(const std::string& where, int type = SOCK_STREAM);

  int fd() const { return fd_.get(); }
  // Takes one waiting connection or datagram; false if there is none.
  bool was_reached() const;

 private:
  Fd fd_;
  int type_;
};

// Serves the files beneath `root`, or else answers "hello" followed by the request's body. As a proxy it
// grants CONNECT, except to port 25, and then answers the tunnel's request itself.
class WebServer {
 public:
  explicit WebServer(const std::string& where, std::string root = "");
  ~WebServer();

  // The heads of the requests so far.
  Words requests() const;

 private:
  void serve(int client);

  Listener listener_;
  const std::string root_;
  mutable std::mutex mutex_;
  Words requests_;
  std::thread thread_;
};

}  // namespace berm::test
