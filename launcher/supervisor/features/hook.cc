// Keeps the latest refusals for `berm hook`.

#include <nlohmann/json.hpp>

#include "launcher/gate/run.h"
#include "launcher/guards/agents/outbox.h"

namespace berm {
namespace {

class Hook : public Feature {
 public:
  explicit Hook(Run& run) {
    run.control.add(kTakeRefusalsOp, ControlServer::Access::kAnywhere,
                    [this](const nlohmann::json&, const Peer&) {
                      return nlohmann::json{{"text", outbox_.take()}};
                    });
  }

  void observe(const Event& event) override { outbox_.add(event); }

 private:
  Outbox outbox_;
};

const FeatureRegistration kRegistration(FeatureOrder::kStatus, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Hook>(run);
});

}  // namespace
}  // namespace berm
