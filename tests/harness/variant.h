#pragma once

// The ways in which one end-to-end test is run. Each is part of the test's name, so
// --gtest_filter='*preload*' chooses a mode; BERM_TEST_MODE=preload does the same under ctest.

#include <ostream>
#include <string>
#include <vector>

namespace berm::test {

enum class Mode { kPreload, kSealed };
enum class User { kCurrent, kNobody };  // kNobody is uid 65534, and is offered only to root
enum class Linkage { kDynamic, kStatic };

struct Variant {
  Mode mode = Mode::kPreload;
  User user = User::kCurrent;
  Linkage driver = Linkage::kDynamic;
};

using Variants = std::vector<Variant>;

Variants preload_only();
Variants sealed_only();
Variants both_modes();

// Adds the static driver to each sealed variant. Preload mode does not cover static programs.
Variants with_static_driver(const Variants& variants);

// Adds an ordinary user to each variant, when the tests run as root.
Variants with_each_user(const Variants& variants);

// Both modes, both drivers and both users.
Variants every_variant();

const char* mode_name(Mode mode);

// "preload", "sealed_static_nobody".
std::string variant_name(const Variant& variant);
std::ostream& operator<<(std::ostream& stream, const Variant& variant);

// Why the variant is left out, or "". Only BERM_TEST_MODE leaves one out.
std::string reason_to_skip(const Variant& variant);

// What keeps sealed mode from working here, or "". Asks the kernel and not berm.
std::string obstacle_to_sealing();

// The kernel's Landlock ABI version, or 0.
int landlock_abi();

}  // namespace berm::test
