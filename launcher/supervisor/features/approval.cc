// The `approval` section, and the answer to every refusal that a person may lift.

#include "launcher/guards/approvals/approvals.h"

namespace berm {
namespace {

const FeatureRegistration kRegistration(FeatureOrder::kApproval, [](Run& run) -> std::unique_ptr<Feature> {
  return std::make_unique<Approvals>(run);
});

}  // namespace
}  // namespace berm
