#pragma once

#include <string>
#include <utility>
#include <vector>

namespace berm {

// An agent's command, from the program's name on. Only what comes before any "--" counts as an option.
class CommandLine {
 public:
  using Words = std::vector<std::string>;

  explicit CommandLine(Words words) : words_(std::move(words)) {}

  const Words& words() const { return words_; }

  bool has(const Words& flags) const;
  bool starts_with(const Words& subcommands) const;

  // Of `--name VALUE`, `--name=VALUE`, `-n VALUE` and `-nVALUE`, in order.
  Words values(const std::string& name, const std::string& letter = "") const;

  // Puts `added` before the first use of that option, or else first. An agent with subcommands may drop the
  // outer uses of an option in favour of the inner ones, so they are kept together.
  void add(const Words& added, const std::string& name = "", const std::string& letter = "");
  // The same, and drops every use.
  void replace(const Words& added, const std::string& name, const std::string& letter = "");

 private:
  struct Use {
    size_t first;
    size_t count;
    std::string value;
  };

  std::vector<Use> uses(const std::string& name, const std::string& letter) const;
  size_t options_end() const;

  Words words_;
};

}  // namespace berm
