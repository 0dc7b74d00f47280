#pragma once

#include <cstdint>
#include <optional>

#include "launcher/cli/report/digest.h"
#include "launcher/cli/report/html.h"

namespace berm {

// An SVG of one budget's use over the run, with the limit and the moments at which a budget refused.
Html budget_chart(const RunDigest& digest, RunDigest::Slice::Use RunDigest::Slice::*budget,
                  std::optional<uint64_t> limit);

}  // namespace berm
