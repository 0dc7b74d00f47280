#pragma once

#include <mutex>
#include <set>
#include <string>

#include "launcher/gate/gate.h"

namespace berm {

// Decides whether a run may use one of the built-in credentials: credentials.lend and credentials.ask.
// Thread-safe.
class Lender {
 public:
  Lender(Gate& gate, EventBus& events) : gate_(gate), events_(events) {}

  // Whether it is lent or asked about.
  bool offers(const std::string& name) const;
  // May wait for a person, whose yes lasts for the run. "" means yes; otherwise a sentence that says why not.
  // `purpose` is an escaped phrase: "push to example.org".
  std::string borrow(const std::string& name, const std::string& purpose, Caller& caller);

 private:
  Gate& gate_;
  EventBus& events_;
  std::mutex asking_;
  std::mutex mutex_;
  std::set<std::string> approved_;
  std::set<std::string> recorded_;  // by name and purpose
};

}  // namespace berm
