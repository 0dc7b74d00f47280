#include "launcher/cli/listings/inbox.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Approve : public AnswerCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--only", "PATH", only_,
                     "Of the files that a `git clean` lists, let only this go; may be repeated");
    arguments.flag("--always", always_, "Also for this workspace's later runs, as `berm allow` would");
    declare_shared(arguments);
  }

  int run() override {
    Answer answer{.outcome = Outcome::kApproved,
                  .scope = always_ ? Scope::kAlways : Scope::kOnce,
                  .via = "berm approve"};
    // A name may be given as it is, or as the list shows it.
    for (std::string& path : only_) path = escaped(unescaped(path));
    if (!only_.empty()) answer.only = only_;
    return send(std::move(answer));
  }

 private:
  std::vector<std::string> only_;
  bool always_ = false;
};

}  // namespace

const SubcommandEntry kApproveCommand{"approve", "Let a held action go ahead",
                                      "berm approve 3fa9c1\n"
                                      "berm approve 3fa9c1 --command\n"
                                      "berm approve 3fa9c1 --only notes.txt --only old/",
                                      make_subcommand<Approve>};

}  // namespace berm
