#pragma once

// Numbers with units, as people write them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/engine/limits.h"

namespace berm {

enum class Unit : uint8_t { kCount, kBytes, kNanoseconds, kPercent, kDollars };

// "1_000"; "100 MB", "1.5GiB"; "10min", "1h30m"; "50%"; "$5", "0.5 USD", in billionths. Nothing if it is
// malformed or over 2^62.
std::optional<uint64_t> parse_quantity(std::string_view text, Unit unit);
// Text that parses to the same value; "none" for kUnlimited.
std::string format_quantity(uint64_t value, Unit unit);
// "a size such as 100MB or 2GiB".
const char* describe(Unit unit);

// "60/min", "3/10min".
std::optional<Rate> parse_rate(std::string_view text);
std::string format_rate(const Rate& rate);

}  // namespace berm
