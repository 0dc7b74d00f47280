#include "launcher/cli/reference/catalogue.h"

#include "launcher/cli/parser/subcommand.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Collector : public Arguments {
 public:
  using Kind = Parameter::Kind;

  void flag(const char* names, bool& /*value*/, const char* help) override {
    found.push_back({Kind::kFlag, split(names, ','), "", help});
  }
  void option(const char* names, const char* label, std::string& /*value*/, const char* help) override {
    found.push_back({Kind::kOption, split(names, ','), label, help});
  }
  void option(const char* names, const char* label, std::vector<std::string>& /*values*/,
              const char* help) override {
    std::string text = help;
    if (text.find("repeated") == std::string::npos) text += " (may be repeated)";
    found.push_back({Kind::kOption, split(names, ','), label, text});
  }
  void option_with_default(const char* names, const char* label, std::string& /*value*/, const char* fallback,
                           const char* help) override {
    found.push_back(
        {Kind::kOption, split(names, ','), label, std::string(help) + " (" + fallback + " if left out)"});
  }
  void positional(const char* label, std::string& /*value*/, const char* help) override {
    found.push_back({Kind::kPositional, {}, label, help});
  }
  void rest(const char* label, std::vector<std::string>& /*values*/, const char* help) override {
    found.push_back({Kind::kRest, {}, label, help});
  }
  void verbatim(const char* label, std::vector<std::string>& /*values*/, const char* help) override {
    found.push_back({Kind::kVerbatim, {}, label, help});
  }

  std::vector<Parameter> found;
};

}  // namespace

std::vector<CommandEntry> command_catalogue() {
  std::vector<CommandEntry> catalogue;
  for (const SubcommandEntry* command : all_subcommands()) {
    Collector collector;
    command->make()->declare(collector);
    catalogue.push_back({split(command->name, ' '), command->summary, split(command->examples, '\n'),
                         std::move(collector.found)});
  }
  return catalogue;
}

}  // namespace berm
