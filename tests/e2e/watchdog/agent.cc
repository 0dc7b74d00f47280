#include "agent.h"

#include <nlohmann/json.hpp>

#include "policy/support/text.h"

namespace berm::test {

Words AgentTest::agent_command(const std::string& script) const {
  write("~/agent.sh",
        "cmd() { if setsid -w sh -c \"$1\" >&2; then echo ok; else echo fail; fi; }\n"
        "save() { if echo \"$2\" >\"$1.tmp\" && mv \"$1.tmp\" \"$1\"; then echo ok;\n"
        "         else rm -f \"$1.tmp\"; echo fail; fi; }\n" +
            script);
  return {"sh", path("~/agent.sh")};
}

Words AgentTest::events(const std::string& action, const Words& keys) const {
  Words found;
  for (const std::string& line : berm({"log", "--json"}).lines()) {
    const nlohmann::json event = nlohmann::json::parse(line);
    if (event["action"] != action) continue;
    Words values;
    for (const std::string& key : keys) {
      const nlohmann::json value = event.value(key, nlohmann::json());
      values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    found.push_back(join(values, " "));
  }
  return found;
}

}  // namespace berm::test
