#pragma once

// The counting rules: what a change costs, and what it gives back. Internal to the engine.

#include "policy/engine/decide.h"

namespace berm {

// Reserves all that a recorded change will cost, or sets the verdict's reason and reserves nothing.
void reserve_change(const Image& image, Ledger& ledger, const Action& action, uint64_t now, Verdict& verdict);

// Whether `filesystem.existing: keep` holds the file.
bool is_kept(Ledger& ledger, const Target& target);

// Spends one of a rate, and sets the verdict's delay or its reason.
void take_pace(const Limits& limits, const Rate& rate, Pace& pace, const Action& action, uint64_t now,
               Verdict& verdict);

}  // namespace berm
