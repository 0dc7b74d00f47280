#pragma once

#include <vector>

#include "policy/compile/draft.h"
#include "policy/compile/layers.h"

namespace berm {

// Checks each layer against the table of keys and lays it over the draft. Throws Error.
void merge_layers(const std::vector<Layer>& layers, Draft& draft);

}  // namespace berm
