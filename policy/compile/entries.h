#pragma once

// The keys whose entries have parts of their own.

#include <string>

#include "policy/compile/layers.h"
#include "policy/model/policy.h"

namespace berm {

// Each throws Error.
TokenRule read_token(const YamlNode& entry, const Layer& layer);
ModelPrice read_price(const YamlNode& model, const YamlNode& entry, const Layer& layer);

// As YAML on one line.
std::string token_text(const TokenRule& token);
std::string price_text(const ModelPrice& price);

}  // namespace berm
