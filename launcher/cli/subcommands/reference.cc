// berm manual and berm complete.

#include <cstdio>

#include "launcher/cli/reference/completion.h"
#include "launcher/cli/reference/manual.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class Manual : public Subcommand {
 public:
  void declare(Arguments& /*arguments*/) override {}
  int run() override { return fputs(manual_page().c_str(), stdout) < 0 ? kExitFailure : 0; }
};

class Complete : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("WORD", words_,
                   "What follows \"berm\" on a command line, ending with the word to complete");
  }
  int run() override { return fputs(complete(words_).c_str(), stdout) < 0 ? kExitFailure : 0; }

 private:
  std::vector<std::string> words_;
};

}  // namespace

const SubcommandEntry kManualCommand{"manual", "Print the man page", "berm manual | man -l -",
                                     make_subcommand<Manual>};

const SubcommandEntry kCompleteCommand{"complete", "List completions, for the bash and zsh scripts",
                                       "berm complete -- run --mode ''", make_subcommand<Complete>};

}  // namespace berm
