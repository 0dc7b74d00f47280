#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

namespace driver {
namespace {

Words tail_of(const Words& words) { return {words.begin() + 1, words.end()}; }

std::string make_one_call(Words words, Variables& variables) {
  std::string keep_as;
  if (const size_t equals = words[0].find('='); equals != std::string::npos) {
    keep_as = words[0].substr(0, equals);
    words[0].erase(0, equals + 1);
  }
  if (Family<Query>::all().contains(words[0])) {
    Arguments arguments(substituted(tail_of(words), variables));
    return Family<Query>::all().at(words[0])(arguments);
  }
  const ReadyCall call(words, variables);
  const long result = call.make();
  std::string answer = answer_for(result);
  if (!keep_as.empty()) {
    variables[keep_as] = std::to_string(result);
  } else if (call.arguments.opens && result >= 0) {
    close(static_cast<int>(result));
  }
  return answer;
}

}  // namespace

ReadyCall::ReadyCall(const Words& words, const Variables& variables)
    : arguments(substituted(tail_of(words), variables)) {
  if (!Family<Primitive>::all().contains(words[0])) usage_error("no such call: " + words[0]);
  make = Family<Primitive>::all().at(words[0])(arguments);
}

std::string evaluate(Words words, Variables& variables) {
  if (words.empty()) usage_error("a call is missing");
  if (Family<Wrapper>::all().contains(words[0])) {
    return Family<Wrapper>::all().at(words[0])(tail_of(words), variables);
  }
  const auto end = std::find(words.begin(), words.end(), ";");
  if (end == words.end()) return make_one_call(words, variables);
  Tally tally;
  tally.add(make_one_call({words.begin(), end}, variables));
  tally.add(evaluate({end + 1, words.end()}, variables));
  return tally.text();
}

Words substituted(const Words& words, const Variables& variables) {
  Words result = words;
  for (std::string& word : result) {
    if (word.find('{') == std::string::npos) continue;
    for (const auto& [name, value] : variables) {
      const std::string marker = "{" + name + "}";
      for (size_t at = word.find(marker); at != std::string::npos; at = word.find(marker)) {
        word.replace(at, marker.size(), value);
      }
    }
  }
  return result;
}

long take_number(Words& words, const Variables& variables) {
  const long number = Arguments(substituted({words.at(0)}, variables)).number();
  words.erase(words.begin());
  return number;
}

std::string answer_for(long result) {
  if (result >= 0) return "ok";
  const char* name = strerrorname_np(errno);
  return name ? name : "errno:" + std::to_string(errno);
}

std::string answer_for_status(int wait_status) {
  if (WIFSIGNALED(wait_status)) return std::string("SIG") + sigabbrev_np(WTERMSIG(wait_status));
  return wait_status == 0 ? "ok" : "exit:" + std::to_string(WEXITSTATUS(wait_status));
}

void Tally::add(const std::string& answer) {
  for (const std::string& part : berm::split(answer, ',')) {
    const size_t star = part.find('*');
    counts_[part.substr(0, star)] += star == std::string::npos ? 1 : std::stol(part.substr(star + 1));
  }
}

std::string Tally::text() const {
  Words parts;
  for (const auto& [answer, count] : counts_) {
    parts.push_back(count == 1 ? answer : answer + "*" + std::to_string(count));
  }
  return berm::join(parts, ",");
}

void usage_error(const std::string& message) {
  berm::write_all(STDERR_FILENO, "driver: " + message + "\n");
  _exit(2);
}

}  // namespace driver

int main(int argc, char** argv) {
  driver::Words calls(argv + 1, argv + argc);
  if (calls == driver::Words{"-"}) calls = berm::split(berm::read_all(STDIN_FILENO).value_or(""), '\n');
  driver::Variables variables = {{"self", reinterpret_cast<const char*>(getauxval(AT_EXECFN))},
                                 {"pid", std::to_string(getpid())},
                                 {"ppid", std::to_string(getppid())}};
  for (const std::string& call : calls) {
    if (call.empty()) continue;
    berm::write_all(STDOUT_FILENO, driver::evaluate(berm::split(call, ' '), variables) + "\n");
  }
}
