#pragma once

#include <optional>
#include <string>

#include "launcher/base/control/database_protocol.h"
#include "launcher/proxy/supervisor_line.h"

namespace berm {

// The supervisor, as the relay of one connection to a database sees it.
class Judge {
 public:
  explicit Judge(SupervisorLine& supervisor) : supervisor_(supervisor) {}

  bool is_free(const std::string& database);
  // Whether these can happen with nobody asked. If so and it `charges`, their rows are taken from the budget.
  bool fits(const std::string& database, const Losses& losses, bool charges);
  // May wait for a person. Nothing means yes; otherwise a sentence for the client.
  std::optional<std::string> hold(const std::string& database, const Losses& losses);
  // Both of those, for a statement that has not been sent.
  std::optional<std::string> admit(const std::string& database, const Losses& losses);

  // Another connection to the server, or none.
  Fd dial();
  void unopened(bool surely);

 private:
  SupervisorLine& supervisor_;
};

}  // namespace berm
