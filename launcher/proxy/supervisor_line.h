#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "launcher/base/control/link.h"
#include "launcher/base/control/proxy_protocol.h"
#include "launcher/proxy/stream.h"

namespace berm {

// Ends a connection. If its client speaks HTTP, it is first given this answer.
struct Refused {
  int status;
  std::string reason;  // a sentence, escaped, that starts with "berm: "
};

// One connection's questions to the supervisor.
class SupervisorLine {
 public:
  SupervisorLine(Link link, Stream& client) : link_(std::move(link)), client_(client) {}

  // Throws Refused if the answer is no. It also does if the client leaves while a person decides, which
  // withdraws the question.
  template <typename Question>
  nlohmann::json ask(Question question, nlohmann::json message, std::vector<Fd>* descriptors = nullptr) {
    tell(question, std::move(message));
    return await_answer(descriptors);
  }
  template <typename Question>
  void tell(Question news, nlohmann::json message) {
    message["question"] = news;
    link_.send(message);
  }
  // There will be no more questions.
  void hang_up() { link_ = Link(Fd()); }

 private:
  nlohmann::json await_answer(std::vector<Fd>* descriptors);

  Link link_;
  Stream& client_;
};

}  // namespace berm
