#include "launcher/cli/reference/completion.h"

#include <algorithm>
#include <set>

#include "launcher/base/runs/runs.h"
#include "launcher/cli/reference/catalogue.h"
#include "policy/compile/keys.h"
#include "policy/presets/presets.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Words = std::vector<std::string>;

// The words of a help text like "sealed (the default) or preload". None if it is any other kind of text.
Words choices_in(std::string help) {
  if (const size_t open = help.find(" ("); open != std::string::npos)
    help.erase(open, help.find(')') - open + 1);
  const size_t last = help.rfind(" or ");
  if (last == std::string::npos) return {};
  Words choices = split(help.replace(last, 3, ","), ',');
  for (std::string& choice : choices) {
    if (choice.starts_with(' ')) choice.erase(0, 1);
    if (choice.find(' ') != std::string::npos) return {};
  }
  return choices;
}

const Parameter* find_option(const CommandEntry& command, const std::string& name) {
  for (const Parameter& parameter : command.parameters) {
    if (parameter.kind == Parameter::Kind::kOption &&
        std::count(parameter.names.begin(), parameter.names.end(), name) > 0)
      return &parameter;
  }
  return nullptr;
}

const Parameter* find_nth(const CommandEntry& command, Parameter::Kind kind, size_t index) {
  for (const Parameter& parameter : command.parameters) {
    if (parameter.kind == kind && index-- == 0) return &parameter;
  }
  return nullptr;
}

class Completer {
 public:
  explicit Completer(const Words& words) : before_(words.begin(), words.end() - 1), typed_(words.back()) {}

  std::string run() {
    std::set<std::string> seen;
    for (const CommandEntry& command : command_catalogue()) {
      const size_t common = std::min(command.name.size(), before_.size());
      if (!std::equal(command.name.begin(), command.name.begin() + static_cast<ptrdiff_t>(common),
                      before_.begin()))
        continue;
      if (common == command.name.size()) {
        offer_arguments(command);
      } else if (seen.insert(command.name[common]).second) {
        offer(command.name[common], common + 1 == command.name.size() ? command.summary : "");
      }
    }
    if (before_.empty() && typed_.starts_with('-')) {
      offer("--help", "List the commands");
      offer("--version", "Print the version");
    }
    return shell_adds_ + "\n" + candidates_;
  }

 private:
  void offer(std::string_view word, std::string_view description) {
    if (word.starts_with(typed_)) candidates_.append(word).append("\t").append(description).append("\n");
  }

  void offer_arguments(const CommandEntry& command) {
    size_t positionals = 0;
    for (size_t at = command.name.size(); at < before_.size(); ++at) {
      const std::string& word = before_[at];
      if (word == "--") return offer_rest(command, at + 1);
      if (const Parameter* option = find_option(command, word)) {
        if (++at == before_.size()) return offer_values(*option);
      } else if (!word.starts_with('-') &&
                 find_nth(command, Parameter::Kind::kPositional, positionals++) == nullptr) {
        return offer_rest(command, at);
      }
    }
    if (typed_.starts_with('-')) return offer_options(command);
    const Parameter* positional = find_nth(command, Parameter::Kind::kPositional, positionals);
    return positional != nullptr ? offer_values(*positional) : offer_rest(command, before_.size());
  }

  void offer_options(const CommandEntry& command) {
    if (const size_t equals = typed_.find('='); equals != std::string::npos) {
      const Parameter* option = find_option(command, typed_.substr(0, equals));
      typed_.erase(0, equals + 1);
      if (option != nullptr) offer_values(*option);
      return;
    }
    for (const Parameter& parameter : command.parameters) {
      if (!parameter.names.empty()) offer(parameter.names.back(), parameter.help);
    }
    offer("--help", "Describe the command");
  }

  void offer_rest(const CommandEntry& command, size_t first) {
    const Parameter* rest = find_nth(command, Parameter::Kind::kRest, 0);
    if (rest != nullptr)
      shell_adds_ = rest->label == "CMD" ? "command " + std::to_string(first + 1) : "files";
  }

  void offer_values(const Parameter& parameter) {
    const std::string& label = parameter.label;
    if (label == "FILE" || label == "PATH") shell_adds_ = "files";
    if (label == "DIR") shell_adds_ = "directories";
    if (label == "RUN") offer_runs();
    if (label == "KEY=VALUE") {
      for (const Key& key : all_keys()) {
        if (!key.for_presets_only()) offer(std::string(key.name) + "=", key.help);
      }
    }
    if (!parameter.names.empty() && parameter.names.back() == "--policy") {
      for (const std::string& preset : preset_names()) offer(preset, "preset");
    }
    for (const std::string& choice : choices_in(parameter.help)) offer(choice, "");
  }

  void offer_runs() {
    try {
      for (const RunRecord& run : list_runs()) offer(escaped(run.id), shell_words(run.command).substr(0, 60));
    } catch (const Error&) {
      // Inside a run the state cannot be read, and a prompt is no place to say so.
      return;
    }
  }

  const Words before_;
  std::string typed_;
  std::string shell_adds_ = "nothing";
  std::string candidates_;
};

}  // namespace

std::string complete(const Words& words) { return Completer(words.empty() ? Words{""} : words).run(); }

}  // namespace berm
