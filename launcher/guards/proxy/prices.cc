#include "launcher/guards/proxy/prices.h"

#include <algorithm>
#include <cmath>

#include "policy/engine/matcher.h"
#include "policy/support/encodings.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// Gateways write "claude-opus-4.5" for "claude-opus-4-5".
std::string spelled(const std::string& name) { return replaced(lower_case(name), ".", "-"); }

// Without a gateway's "vendor/", and without a date or a channel at its end.
std::string family_of(const std::string& model) {
  std::string name = spelled(std::string(name_of(model)));
  for (const char* ending : {"@", ":", "[", "-latest", "-preview", "-202"})
    name.resize(std::min(name.find(ending), name.size()));
  return name;
}

}  // namespace

const ModelPrice& price_of(const std::vector<ModelPrice>& prices, const std::vector<std::string>& models) {
  const auto rank = [](const ModelPrice& price) { return std::pair(price.origin.layer, price.model.size()); };
  for (const std::string& model : models) {
    const ModelPrice* best = nullptr;
    for (const ModelPrice& price : prices) {
      const std::string pattern = spelled(price.model);
      const bool matches = glob_matches(pattern, spelled(model)) || glob_matches(pattern, family_of(model));
      if (matches && pattern != "*" && (best == nullptr || rank(price) >= rank(*best))) best = &price;
    }
    if (best != nullptr) return *best;
  }
  return *std::find_if(prices.rbegin(), prices.rend(),
                       [](const ModelPrice& price) { return price.model == "*"; });
}

uint64_t cost_of(const Usage& usage, const ModelPrice& price) {
  const auto times = [](uint64_t tokens, uint64_t per_million) {
    return static_cast<double>(tokens) * static_cast<double>(per_million) / 1e6;
  };
  // Anthropic asks twice the input's price for a write that is kept an hour.
  const double prompt = times(usage.input, price.input) + times(usage.cache_read, price.cache_read) +
                        times(usage.cache_write, price.cache_write) +
                        times(usage.cache_write_hour, std::max(2 * price.input, price.cache_write));
  const double output = times(usage.output, price.output);
  const double cost = usage.prompt() > price.long_prompt ? 2 * prompt + 1.5 * output : prompt + output;
  return static_cast<uint64_t>(std::ceil(std::min(cost, 1e17)));
}

}  // namespace berm
