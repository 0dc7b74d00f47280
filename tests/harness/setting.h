#pragma once

#include <cstdint>
#include <string>

#include "policy/support/text.h"

namespace berm::test {

// A number from the environment, such as BERM_TEST_SEED, with which a seeded test is run longer or again.
inline uint64_t setting(const char* name, uint64_t otherwise) {
  const std::string value = environment_value(name);
  return value.empty() ? otherwise : std::stoull(value);
}

}  // namespace berm::test
