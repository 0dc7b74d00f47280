#include "launcher/guards/agents/command_line.h"

#include <algorithm>
#include <cstddef>

namespace berm {

size_t CommandLine::options_end() const {
  return static_cast<size_t>(std::find(words_.begin() + 1, words_.end(), "--") - words_.begin());
}

bool CommandLine::has(const Words& flags) const {
  const auto end = words_.begin() + static_cast<std::ptrdiff_t>(options_end());
  return std::find_first_of(words_.begin() + 1, end, flags.begin(), flags.end()) != end;
}

bool CommandLine::starts_with(const Words& subcommands) const {
  return words_.size() > 1 && std::count(subcommands.begin(), subcommands.end(), words_[1]) > 0;
}

std::vector<CommandLine::Use> CommandLine::uses(const std::string& name, const std::string& letter) const {
  std::vector<Use> found;
  for (size_t i = 1, end = name.empty() ? 0 : options_end(); i < end; ++i) {
    const std::string& word = words_[i];
    const bool is_short = !letter.empty() && word.starts_with(letter);
    if (word == name || (is_short && word == letter)) {
      if (i + 1 < end) found.push_back({i, 2, words_[i + 1]});
      ++i;
    } else if (is_short || word.starts_with(name + "=")) {
      const size_t after = is_short ? letter.size() : name.size();
      found.push_back({i, 1, word.substr(word[after] == '=' ? after + 1 : after)});
    }
  }
  return found;
}

CommandLine::Words CommandLine::values(const std::string& name, const std::string& letter) const {
  Words found;
  for (Use& use : uses(name, letter)) found.push_back(std::move(use.value));
  return found;
}

void CommandLine::add(const Words& added, const std::string& name, const std::string& letter) {
  const std::vector<Use> found = uses(name, letter);
  const size_t place = found.empty() ? 1 : found.front().first;
  words_.insert(words_.begin() + static_cast<std::ptrdiff_t>(place), added.begin(), added.end());
}

void CommandLine::replace(const Words& added, const std::string& name, const std::string& letter) {
  const std::vector<Use> found = uses(name, letter);
  auto place = words_.begin() + 1;
  for (auto use = found.rbegin(); use != found.rend(); ++use) {
    place = words_.begin() + static_cast<std::ptrdiff_t>(use->first);
    place = words_.erase(place, place + static_cast<std::ptrdiff_t>(use->count));
  }
  words_.insert(place, added.begin(), added.end());
}

}  // namespace berm
