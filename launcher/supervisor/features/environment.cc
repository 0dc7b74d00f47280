// env.deny and env.allow. The work is done before the program starts, so no feature remains. It is done under
// --observe too: a secret cannot be taken back, and nothing could record that it was read.

#include <cstring>

#include "launcher/gate/run.h"
#include "policy/environment/variable_rules.h"

namespace berm {
namespace {

bool is_hidden(const Policy& policy, std::string_view entry) {
  return hides_variable(policy.env, std::string(entry.substr(0, entry.find('='))));
}

// /proc/PID/environ shows the strings that the supervisor started with. It keeps a copy for its own helpers.
void move_out_of_sight(char*& entry) {
  char* copy = strdup(entry);
  if (copy == nullptr) throw std::bad_alloc();
  explicit_bzero(entry, strlen(entry));
  entry = copy;
}

const FeatureRegistration registration(FeatureOrder::kEnvironment, [](Run& run) -> std::unique_ptr<Feature> {
  if (run.policy.env.deny.empty()) return nullptr;
  std::erase_if(run.environment, [&](const std::string& entry) { return is_hidden(run.policy, entry); });
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (is_hidden(run.policy, *entry)) move_out_of_sight(*entry);
  }
  return nullptr;
});

}  // namespace
}  // namespace berm
