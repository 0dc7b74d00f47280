// Runs each fuzz target on its seeds and on seeded mutations of them, without libFuzzer.

#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/target.h"
#include "tests/harness/setting.h"

namespace berm::fuzz {
namespace {

std::string mutated(const std::vector<std::string>& seeds, std::mt19937_64& random) {
  std::string input = seeds[random() % seeds.size()];
  for (uint64_t edits = 1 + random() % 3; edits > 0; --edits) {
    const std::string& donor = seeds[random() % seeds.size()];
    const size_t at = random() % (input.size() + 1), from = random() % donor.size(),
                 length = 1 + random() % 8;
    switch (random() % 4) {
      case 0:
        input.erase(at, length);
        break;
      case 1:
        input.insert(at, donor, from, length);
        break;
      case 2:
        input.replace(at, 1, 1, donor[from]);
        break;
      default:
        input.replace(at, 1, 1, static_cast<char>(random()));
    }
  }
  return input;
}

using Mutations = testing::TestWithParam<Target>;
INSTANTIATE_TEST_SUITE_P(, Mutations, testing::ValuesIn(all_targets()),
                         [](const testing::TestParamInfo<Target>& each) { return each.param.name; });

TEST_P(Mutations, BreakNoPromise) {
  const Target& target = GetParam();
  for (const std::string& seed : target.seeds) EXPECT_TRUE(target.run(seed)) << escaped(seed);
  std::mt19937_64 random(test::setting("BERM_TEST_SEED", 1));
  for (uint64_t left = test::setting("BERM_TEST_OPERATIONS", 2000); left > 0; --left) {
    const std::string input = mutated(target.seeds, random);
    ASSERT_NO_THROW(target.run(input)) << escaped(input);
  }
}

TEST(Mailbox, RefusesASlotWithAFieldOutOfRange) {
  const Target mailbox = mailbox_target();
  const std::string& sound = mailbox.seeds.front();
  // The question, the operation, what it makes, the file's kind, and the start of its path.
  for (const size_t field : {0, 4, 5, 6, 16}) {
    std::string damaged = sound;
    damaged[field] = '\x7f';
    EXPECT_FALSE(mailbox.run(damaged)) << "byte " << field;
    EXPECT_TRUE(mailbox.run(sound));
  }
}

}  // namespace
}  // namespace berm::fuzz
