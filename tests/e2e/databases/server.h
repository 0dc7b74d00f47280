#pragma once

#include <memory>

#include "tests/e2e/audit/json_lines.h"
#include "tests/harness/end_to_end.h"
#include "tests/harness/ports.h"

namespace berm::test {

// PostgreSQL will not run as root.
inline Variants as_ordinary_user(Variants variants) {
  for (Variant& variant : variants) variant.user = geteuid() == 0 ? User::kNobody : User::kCurrent;
  return variants;
}

// A database server outside the run, with its files in ROOT/server and a certificate for localhost.
class DatabaseServerTest : public EndToEnd {
 protected:
  enum class Answer { kNone, kNo, kYes };

  void serve(const Words& command) {
    server_.reset(new Child(start(command)));  // NOLINT(modernize-make-unique): it cannot move
    ASSERT_TRUE(server_->wait_until([this] { return is_listening(port); })) << server_->so_far();
  }

  void make_certificate() const {
    make_directory(files());
    ASSERT_THAT(
        plain({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", "/CN=localhost", "-keyout", files() + "/key.pem", "-out", files() + "/cert.pem"}),
        Exits(0));
  }

  // With no answer, on_destroy is deny. Otherwise each question is kept in ~/asked, after `meanwhile` has
  // run.
  void guard(const std::string& scheme, Answer answer, const std::string& more = "",
             const std::string& meanwhile = "") {
    write("~/asked", "");
    write("~/answer", meanwhile + "\ncat >> ~/asked\nexit " + (answer == Answer::kYes ? "0" : "1"));
    policy("network.sockets: [\"" + files() + "/*\"]\napproval.command: [/bin/sh, " + path("~/answer") +
           "]\ndatabases: {servers: [\"" + scheme + "://localhost:" + port + "\", \"" + scheme + "://" +
           files() + "/socket\"], max_rows: 100, free: [\"*test*\"], on_destroy: " +
           (answer == Answer::kNone ? "deny" : "ask") + "}\n" + more);
  }

  size_t questions() const { return json_lines(read("~/asked")).size(); }
  std::vector<Json> statements() const {
    return json_lines(berm({"log", "--json", "--action", "statement"}).out);
  }
  std::string files() const { return root() + "/server"; }

  // Debian's, which has the drivers.
  static Words python(const std::string& program) { return {"/usr/bin/python3", "-c", program}; }

  const std::string port = free_port();

 private:
  std::unique_ptr<Child> server_;
};

}  // namespace berm::test
