#include "private_network.h"

#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "policy/network/address.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

constexpr const char* kHosts =
    "127.0.0.1 localhost\n::1 localhost\n"
    "192.0.2.1 allowed.test www.allowed.test\n192.0.2.2 other.test ads.tracker.test\n"
    "2001:db8::1 six.test\n169.254.7.7 linked.test\n";

constexpr const char* kAddresses =
    "ip link set lo up && for a in 192.0.2.1 192.0.2.2 169.254.7.7 2001:db8::1; do ip address add $a dev lo; "
    "done";

constexpr const char* kPrelude = R"(
import errno, os, sys
from socket import *
def attempt(call):
    try:
        call()
        print("ok", flush=True)
    except gaierror:
        print("unknown", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
def reach(host, port=80):
    attempt(lambda: create_connection((host, port)))
def reach_unix(name):
    attempt(lambda: socket(AF_UNIX).connect(name))
)";

bool put(const char* path, const std::string& text) {
  const Fd fd(open(path, O_WRONLY | O_CLOEXEC));
  return fd && write_all(fd.get(), text);
}

bool enter_namespaces() {
  const std::string user = "0 " + std::to_string(geteuid()) + " 1";
  const std::string group = "0 " + std::to_string(getegid()) + " 1";
  if (geteuid() != 0 && (unshare(CLONE_NEWUSER) != 0 || !put("/proc/self/uid_map", user) ||
                         !put("/proc/self/setgroups", "deny") || !put("/proc/self/gid_map", group))) {
    return false;
  }
  return unshare(CLONE_NEWNET | CLONE_NEWNS) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0;
}

// The real file may be a symlink into /run, which has just been emptied.
void cover(const std::string& name, std::string_view content) {
  const std::string file = real_path("/etc/" + name);
  if (file.starts_with("/run/")) {
    make_directories(file.substr(0, file.rfind('/')), 0755);
    return replace_file(file, content, 0644);
  }
  replace_file("/run/" + name, content, 0644);
  if (mount(("/run/" + name).c_str(), file.c_str(), nullptr, MS_BIND, nullptr) != 0) throw_errno(file);
}

// Why there is no private network, or "".
std::string make_network() {
  if (!enter_namespaces()) return "no network and mount namespaces: " + error_text(errno);
  cover("hosts", kHosts);
  cover("resolv.conf", "nameserver 127.0.0.53\noptions timeout:1 attempts:1\n");
  cover("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\nservices: files\n");
  const Result result = Sandbox().plain_shell(kAddresses);
  if (result.exit_code != 0) throw Error("cannot add addresses: " + result.err);
  return "";
}

std::string read_head(int client) {
  std::string head;
  for (char byte = 0; !head.ends_with("\r\n\r\n") && recv(client, &byte, 1, 0) == 1;) head += byte;
  return head;
}

void send_text(int client, const std::string& text) { send(client, text.data(), text.size(), MSG_NOSIGNAL); }

}  // namespace

void PrivateNetwork::SetUp() {
  static const std::string obstacle = make_network();
  if (!obstacle.empty()) GTEST_SKIP() << obstacle;
  EndToEnd::SetUp();
}

void PrivateNetwork::set_name_servers(const std::string& text) {
  // Through /run, which is private whatever became of the mount over /etc.
  const std::string real = real_path("/etc/resolv.conf");
  const std::string file = real.starts_with("/run/") ? real : "/run/resolv.conf";
  if (truncate(file.c_str(), 0) != 0 || !put(file.c_str(), text)) throw_errno(file);
}

Words PrivateNetwork::python_command(const std::string& statements) const {
  return {"python3", "-BIS", "-c", kPrelude + statements};
}

Result PrivateNetwork::python(const std::string& statements, const Words& options) const {
  return run(python_command(statements), options);
}

Listener::Listener(const std::string& where, int type) : type_(type) {
  sockaddr_storage storage{.ss_family = AF_UNIX};
  socklen_t length = offsetof(sockaddr_un, sun_path) + static_cast<socklen_t>(where.size());
  if (where[0] == '/' || where[0] == '@') {
    char* name = reinterpret_cast<sockaddr_un*>(&storage)->sun_path;
    where.copy(name, sizeof sockaddr_un::sun_path);
    if (where[0] == '@') name[0] = '\0';
  } else {
    const Destination place = Destination::parse(where).value();
    length = Endpoint{place.address.value(), place.port.value()}.to_socket_address(storage);
  }
  fd_.reset(socket(storage.ss_family, type | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(fd(), reinterpret_cast<sockaddr*>(&storage), length) != 0) throw_errno(where);
  if (type == SOCK_STREAM && listen(fd(), SOMAXCONN) != 0) throw_errno(where);
  if (where[0] == '/') chmod(where.c_str(), 0777);
}

bool Listener::was_reached() const {
  pollfd waiting{.fd = fd(), .events = POLLIN};
  if (poll(&waiting, 1, 0) != 1) return false;
  char byte = 0;
  return type_ == SOCK_STREAM ? static_cast<bool>(Fd(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)))
                              : recv(fd(), &byte, 1, 0) >= 0;
}

WebServer::WebServer(const std::string& where, std::string root)
    : listener_(where), root_(std::move(root)), thread_([this] {
        while (const Fd client{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) serve(client.get());
      }) {}

WebServer::~WebServer() {
  shutdown(listener_.fd(), SHUT_RDWR);
  thread_.join();
}

Words WebServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void WebServer::serve(int client) {
  const std::string head = read_head(client);
  const Words words = split(head, ' ');
  if (words.size() < 3) return;
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(head);
  }
  if (words[0] == "CONNECT") {
    send_text(client, words[1].ends_with(":25") ? "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n"
                                                : "HTTP/1.1 200 Yes\r\n\r\n");
    return serve(client);
  }
  constexpr std::string_view kLength = "Content-Length: ";
  const size_t at = head.find(kLength);
  std::string body(at == std::string::npos ? 0 : std::stoul(head.substr(at + kLength.size())), '\0');
  if (!body.empty()) recv(client, body.data(), body.size(), MSG_WAITALL);
  const auto content =
      root_.empty() ? "hello" + body : read_file(root_ + words[1].substr(0, words[1].find('?')));
  send_text(client, std::string(content ? "HTTP/1.1 200 OK" : "HTTP/1.1 404 Not Found") +
                        "\r\nConnection: close\r\nContent-Length: " +
                        std::to_string(content.value_or("").size()) + "\r\n\r\n" + content.value_or(""));
}

}  // namespace berm::test
