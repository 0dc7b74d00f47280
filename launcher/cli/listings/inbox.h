#pragma once

// The person's side of approvals, across all live runs.

#include <string>

#include "launcher/cli/parser/output.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// What `berm approve` and `berm reject` share.
class AnswerCommand : public Subcommand {
 protected:
  void declare_shared(Arguments& arguments);
  // Sends the answer to the run that holds the request. Returns the exit code: 1 if no run does.
  int send(Answer answer) const;

 private:
  std::string id_;
  bool command_ = false;
  bool rule_ = false;
  Output output_;
};

// `berm approvals`, for one run or, given "", for all.
void print_requests(const std::string& run, const Output& output);

}  // namespace berm
