#include "launcher/cli/listings/inbox.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Reject : public AnswerCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--note", "TEXT", note_, "What the agent reads in its refusal");
    arguments.option("--instead", "CMD", instead_, "A command for the agent to run instead");
    declare_shared(arguments);
  }

  int run() override {
    return send({.note = escaped(note_), .instead = escaped(instead_), .via = "berm reject"});
  }

 private:
  std::string note_;
  std::string instead_;
};

}  // namespace

const SubcommandEntry kRejectCommand{"reject", "Refuse a held action",
                                     "berm reject 3fa9c1 --note 'That branch is shared.'\n"
                                     "berm reject 3fa9c1 --instead 'git push origin HEAD:retry'",
                                     make_subcommand<Reject>};

}  // namespace berm
