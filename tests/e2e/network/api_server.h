#pragma once

#include <memory>

#include "tests/e2e/audit/json_lines.h"
#include "tests/e2e/network/private_network.h"

namespace berm::test {

// A private network with a web server on ports 80, 443 (TLS) and 4000 of every address. The user trusts its
// certificate through SSL_CERT_FILE; it is for allowed.test, www.allowed.test, other.test and six.test.
//
// It answers with the request, as text. These fields of a request change that:
//
//   X-Reply: FILE   the body, from the workspace      X-Type: TYPE   its Content-Type     X-Status: N
//   X-Gzip: 1       compressed                        X-Drip: 1      in chunks of three bytes
//   X-Wait: FILE    not until that file exists        X-Cut: 1       the connection ends before the body does
class ApiServer : public PrivateNetwork {
 protected:
  void SetUp() override;

  // What has reached it: each with "method", "path", "headers" (in lower case) and "body".
  std::vector<Json> served() const { return json_lines(exists("~/served") ? read("~/served") : ""); }
  std::vector<Json> events(const std::string& action) const {
    return json_lines(berm({"log", "--json", "--action", action}).out);
  }

  // A policy's lines for an approval.command that gives this answer, and keeps each question in ~/asked.
  std::string answering(bool yes) const;

 private:
  std::unique_ptr<Child> server_;
};

}  // namespace berm::test
