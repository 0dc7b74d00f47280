#include "launcher/base/control/control.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using nlohmann::json;
using Access = ControlServer::Access;

// The reply, or the error's text.
std::string ask(const std::string& directory, const char* op) {
  try {
    return control_request(directory, {{"op", op}}).dump();
  } catch (const Error& error) {
    return error.what();
  }
}

std::string in_child(const std::function<std::string()>& work) {
  int ends[2];
  EXPECT_EQ(pipe(ends), 0);
  const Fd from(ends[0]);
  Fd to(ends[1]);
  const pid_t child = fork();
  if (child == 0) _exit(write_all(to.get(), work()) ? 0 : 1);
  to.reset();
  std::string result = read_all(from.get()).value_or("");
  waitpid(child, nullptr, 0);
  return result;
}

// A supervisor in a child process, so that the test itself stands outside. The directory's path is too long
// for a socket address.
class Control : public testing::Test, public Sandbox {
 protected:
  Control() {
    make_directory(directory_);
    int ends[2];
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    link_.reset(ends[0]);
    const Fd theirs(ends[1]);
    supervisor_ = fork();
    if (supervisor_ == 0) {
      link_.reset();
      supervise(theirs.get());
      _exit(0);
    }
    EXPECT_EQ(read_all(link_.get(), 1), "!");
  }
  ~Control() override { end(); }

  void supervise(int link) const {
    ControlServer server;
    server.add("where", Access::kAnywhere, [](const json&, const Peer& peer) { return json(peer.inside); });
    server.add("grant", Access::kOutsideOnly, [](const json&, const Peer&) { return json(1); });
    server.add("fail", Access::kAnywhere, [](const json&, const Peer&) -> json { throw Error("no luck"); });
    server.add("read", Access::kAnywhere, [](const json& request, const Peer&) { return request.at("key"); });
    server.add("self", Access::kAnywhere,
               [&](const json&, const Peer&) { return json(ask(directory_, "grant")); });
    server.add("child", Access::kAnywhere, [&](const json&, const Peer&) {
      return json(in_child([&] { return ask(directory_, "grant"); }));
    });
    server.start(directory_);
    write_all(link, "!");
    read_all(link);
  }

  void end() {
    if (!link_) return;
    link_.reset();
    waitpid(supervisor_, nullptr, 0);
  }

  std::string send_raw(const std::string& bytes) const {
    const Fd fd = connect_to(directory_, kControlSocket);
    send(fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    char reply[256] = {};
    recv(fd.get(), reply, sizeof reply - 1, 0);
    return reply;
  }

  const std::string directory_ = path(std::string(200, 'd'));
  Fd link_;
  pid_t supervisor_ = -1;
};

TEST_F(Control, ServesTheOutside) {
  EXPECT_EQ(ask(directory_, "where"), "false");
  EXPECT_EQ(ask(directory_, "grant"), "1");
}

TEST_F(Control, CountsItselfAndItsChildrenAsInside) {
  EXPECT_THAT(ask(directory_, "self"), HasSubstr("only outside"));
  EXPECT_THAT(ask(directory_, "child"), HasSubstr("only outside"));
}

TEST_F(Control, CountsAnotherRunAsInside) {
  const auto from_child = [&] { return in_child([&] { return ask(directory_, "where"); }); };
  EXPECT_EQ(from_child(), "false");
  ControlServer other;
  other.start(workspace());
  EXPECT_EQ(ask(directory_, "where"), "true");
  EXPECT_EQ(from_child(), "true");
}

TEST_F(Control, RefusesAnotherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  for (const std::string& name : {root(), workspace(), directory_, directory_ + "/control"})
    ASSERT_EQ(chmod(name.c_str(), 0777), 0);
  EXPECT_THAT(in_child([&] { return setuid(65534) == 0 ? ask(directory_, "where") : ""; }),
              HasSubstr("another user"));
}

TEST_F(Control, TurnsFailuresIntoReplies) {
  EXPECT_EQ(ask(directory_, "fail"), "no luck");
  EXPECT_THAT(ask(directory_, "read"), HasSubstr("bad request"));
  EXPECT_THAT(ask(directory_, "dance"), HasSubstr("does not serve"));
  EXPECT_THAT(send_raw("hello\n"), HasSubstr("one line of JSON"));
  EXPECT_THAT(send_raw(std::string(100'000, '[') + "\n"), HasSubstr("nested too deeply"));
  EXPECT_THAT(send_raw(std::string(1'000'000, ' ')), HasSubstr("too long"));
  EXPECT_EQ(ask(directory_, "grant"), "1");
}

TEST_F(Control, ServesAndStopsDespiteASilentClient) {
  const Fd silent = connect_to(directory_, kControlSocket);
  EXPECT_EQ(ask(directory_, "grant"), "1");
  end();
  EXPECT_THAT(list(directory_), IsEmpty());
  EXPECT_THAT(ask(directory_, "grant"), HasSubstr("is not live"));
}

}  // namespace
}  // namespace berm::test
