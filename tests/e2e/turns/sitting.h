#pragma once

#include "policy/support/text.h"
#include "tests/e2e/audit/json_lines.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {

// A run of a stand-in for an agent, which starts a shell for each line that it is given.
class Sitting : public EndToEnd {
 protected:
  static Words stand_in() {
    return {"sh", "-c", R"(while read -r line; do sh -c "$line" </dev/null; echo "exit $?."; done)"};
  }

  // Has the stand-in run a command, and returns what that printed.
  static std::string tell(Child& agent, const std::string& script) {
    const size_t before = agent.so_far().out.size();
    agent.feed(script + "\n");
    EXPECT_TRUE(agent.wait_until([&] {
      const std::string& out = agent.so_far().out;
      const size_t exit = out.find("exit ", before);
      return exit != std::string::npos && out.find('.', exit) != std::string::npos;
    })) << script;
    return agent.so_far().out.substr(before);
  }

  // The command that makes a control request from inside, as a hook does.
  static std::string asking(const Json& request) {
    return "ask_socket \"$BERM_RUN/control\" " + shell_words({request.dump()});
  }

  // Returns the reply's text for the model.
  static std::string prompt(Child& agent, const std::string& text) {
    const std::string out = tell(agent, asking({{"op", "turn"}, {"prompt", text}}));
    return Json::parse(out.substr(0, out.find('\n'))).at("text");
  }

  std::vector<Json> turns() const { return json_lines(berm({"turns", "--json"}).out); }
  std::vector<Json> events(const std::string& action) const {
    return json_lines(berm({"log", "--json", "--action", action}).out);
  }

  // What `berm status` says has been used of a budget.
  int used(const std::string& key) const {
    const Json status = Json::parse(berm({"status", "--json"}).out);
    for (const Json& budget : status.at("budgets")) {
      if (budget.at("key") == key) return budget.at("used");
    }
    return -1;
  }
};

}  // namespace berm::test
