#pragma once

// approval.command: a program that answers in a person's place, or fetches a person's answer.

#include <optional>
#include <string>
#include <vector>

#include "launcher/base/processes/helper.h"
#include "launcher/guards/approvals/request.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// Adds rules that keep the run from changing the program, or a file that is one
// of its arguments. Call before the policy is compiled.
void lock_answering_program(Policy& policy);

// One run of the program, for one request. Destroying it ends the program.
class AnsweringProgram {
 public:
  AnsweringProgram(const std::vector<std::string>& argv, const Request& request, const Image& image);

  // Nothing while it runs.
  std::optional<Answer> poll();

 private:
  const Request& request_;
  std::optional<Helper> helper_;
};

}  // namespace berm
