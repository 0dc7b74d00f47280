#pragma once

#include <memory>

#include "tests/e2e/audit/json_lines.h"
#include "tests/harness/end_to_end.h"
#include "tests/harness/ports.h"

namespace berm::test {

// A run under `everyday`, whose questions are kept in ~/asked.
class Borrower : public EndToEnd {
 protected:
  Borrower() {
    answer(false);
    set_env("NODE_OPTIONS", "--dns-result-order=ipv4first");
  }

  void answer(bool yes, const std::string& more = "") {
    write("~/asked", "");
    policy("extends: everyday\napproval.command: [/bin/sh, -c, \"cat >> " + path("~/asked") + "; exit " +
           (yes ? "0" : "1") + "\"]\n" + more);
  }
  std::vector<Json> questions() const { return json_lines(read("~/asked")); }
  std::vector<Json> events(const std::string& action) const {
    return json_lines(berm({"log", "--json", "--action", action}).out);
  }

  void serve(const Words& command) {
    server_.reset(new Child(start(command)));  // NOLINT(modernize-make-unique): it cannot move
    ASSERT_TRUE(server_->wait_until([this] { return is_listening(port); })) << server_->so_far();
  }

  // On localhost, with a certificate that the user trusts. It wants `secret` in the Authorization field, and
  // is git's HTTP backend for the repositories in ROOT/server, and otherwise
  // answers with that field as JSON.
  void serve_https(const std::string& secret);

  // Whether a run could find the text in its files, its variables or what berm has stored.
  bool is_exposed(const std::string& secret) const {
    return run_shell("env; cat /proc/self/environ /proc/$PPID/environ; grep -rs . ~ $TMPDIR")
                   .out.find(secret) != std::string::npos ||
           plain({"grep", "-rqF", secret, state()}).exit_code == 0;
  }

  const std::string port = free_port();

 private:
  std::unique_ptr<Child> server_;
};

}  // namespace berm::test
