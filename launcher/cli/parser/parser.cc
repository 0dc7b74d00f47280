#include "launcher/cli/parser/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Parser : public Arguments {
 public:
  explicit Parser(const SubcommandEntry& entry)
      : app_(entry.summary, std::string("berm ") + entry.name), examples_(entry.examples) {}

  void flag(const char* names, bool& value, const char* help) override { app_.add_flag(names, value, help); }

  void option(const char* names, const char* label, std::string& value, const char* help) override {
    app_.add_option(names, value, help)->type_name(label);
  }

  void option(const char* names, const char* label, std::vector<std::string>& values,
              const char* help) override {
    // Taken word by word, because CLI11 would read "[a, b]" as two values.
    const auto add = [&values](const std::string& value) { values.push_back(value); };
    app_.add_option(names, CLI::callback_t(), help)->type_name(label)->take_all()->each(add);
  }

  void option_with_default(const char* names, const char* label, std::string& value, const char* fallback,
                           const char* help) override {
    app_.add_option(names, value, help)->type_name(label)->expected(0, 1)->default_str(fallback);
  }

  void positional(const char* label, std::string& value, const char* help) override {
    app_.add_option(label, value, help)->type_name("");
  }

  void rest(const char* label, std::vector<std::string>& values, const char* help) override {
    rest_ = &values;
    rest_help_ = std::string("After --:\n  ") + label + "...  " + help + "\n\n";
    app_.prefix_command();
  }

  void verbatim(const char* /*label*/, std::vector<std::string>& values, const char* /*help*/) override {
    verbatim_ = &values;
  }

  bool parse(std::vector<std::string> words) {
    if (verbatim_ != nullptr) {
      *verbatim_ = std::move(words);
      return true;
    }
    std::vector<std::string> after;
    const auto dashes = std::find(words.begin(), words.end(), "--");
    if (rest_ != nullptr && dashes != words.end()) {
      after.assign(dashes, words.end());
      words.erase(dashes, words.end());
    }
    std::reverse(words.begin(), words.end());
    try {
      app_.parse(words);
    } catch (const CLI::CallForHelp&) {
      print_help();
      return false;
    } catch (const CLI::ParseError& failure) {
      throw usage_error(failure.what());
    }
    if (rest_ == nullptr) return true;
    *rest_ = app_.remaining();
    if (!rest_->empty() && rest_->front().starts_with('-'))
      throw usage_error("unknown option " + rest_->front());
    // A "--" that follows the first word of a command is that command's own.
    if (!after.empty()) rest_->insert(rest_->end(), after.begin() + (rest_->empty() ? 1 : 0), after.end());
    return true;
  }

 private:
  Error usage_error(const std::string& cause) const {
    return Error(escaped(cause) + "; see `" + app_.get_name() + " --help`");
  }

  void print_help() {
    std::string footer = rest_help_ + "Examples:";
    for (const std::string& line : split(examples_, '\n')) footer += "\n  " + line;
    app_.footer(footer);
    fputs(app_.help().c_str(), stdout);
  }

  CLI::App app_;
  const char* examples_;
  std::vector<std::string>* rest_ = nullptr;
  std::vector<std::string>* verbatim_ = nullptr;
  std::string rest_help_;
};

}  // namespace

bool parse_arguments(const SubcommandEntry& entry, Subcommand& subcommand, std::vector<std::string> words) {
  Parser parser(entry);
  subcommand.declare(parser);
  return parser.parse(std::move(words));
}

}  // namespace berm
