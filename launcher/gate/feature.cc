#include "launcher/gate/feature.h"

#include <algorithm>

namespace berm {
namespace {

constinit const FeatureRegistration* registered = nullptr;

}  // namespace

FeatureRegistration::FeatureRegistration(FeatureOrder feature_order, Make make_feature) noexcept
    : order(feature_order), make(make_feature), next(registered) {
  registered = this;
}

std::vector<std::unique_ptr<Feature>> make_features(Run& run) {
  std::vector<const FeatureRegistration*> all;
  for (const auto* one = registered; one != nullptr; one = one->next) all.push_back(one);
  std::stable_sort(all.begin(), all.end(), [](const auto* a, const auto* b) { return a->order < b->order; });
  std::vector<std::unique_ptr<Feature>> features;
  for (const auto* one : all) {
    if (auto feature = one->make(run)) features.push_back(std::move(feature));
  }
  return features;
}

}  // namespace berm
