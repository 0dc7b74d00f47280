#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace berm {

// Multiplies and folds the two halves of the product together.
inline uint64_t mix(uint64_t a, uint64_t b) {
  const __uint128_t product = static_cast<__uint128_t>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

template <typename Word>
uint64_t load_word(const char* bytes) {
  Word word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

// With a secret seed, a program cannot choose names that collide.
inline uint64_t hash_text(std::string_view text, uint64_t seed) {
  const char* bytes = text.data();
  const size_t size = text.size();
  uint64_t state = seed + size * 0x2545f4914f6cdd1d;
  uint64_t last = 0;
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) state = mix(load_word<uint64_t>(bytes + at) ^ seed, state);
    last = load_word<uint64_t>(bytes + size - 8);
  } else if (size >= 4) {
    last = load_word<uint32_t>(bytes) << 32 | load_word<uint32_t>(bytes + size - 4);
  } else if (size > 0) {
    last = load_word<uint8_t>(bytes) << 16 | load_word<uint8_t>(bytes + size / 2) << 8 |
           load_word<uint8_t>(bytes + size - 1);
  }
  return mix(last ^ seed, state);
}

}  // namespace berm
