// env.deny and env.allow. The work is done before the program starts, so no feature remains. It is done
// under --observe too: a secret cannot be taken back, and nothing could record that it was read.

#include "launcher/gate/run.h"
#include "policy/environment/variable_rules.h"

namespace berm {
namespace {

const FeatureRegistration registration(FeatureOrder::kEnvironment, [](Run& run) -> std::unique_ptr<Feature> {
  if (run.policy.env.deny.empty()) return nullptr;
  std::erase_if(run.environment, [&](const std::string& entry) {
    return hides_variable(run.policy.env, entry.substr(0, entry.find('=')));
  });
  return nullptr;
});

}  // namespace
}  // namespace berm
