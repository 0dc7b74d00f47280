#pragma once

#include <string>
#include <vector>

#include "launcher/base/control/proxy_protocol.h"
#include "policy/model/policy.h"

namespace berm {

// The entry for the first of `models` that has one, else the entry "*". `prices` must have that.
const ModelPrice& price_of(const std::vector<ModelPrice>& prices, const std::vector<std::string>& models);

// In billionths of a dollar, rounded up.
uint64_t cost_of(const Usage& usage, const ModelPrice& price);

}  // namespace berm
