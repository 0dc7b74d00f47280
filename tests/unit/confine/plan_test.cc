#include "launcher/modes/confine/plan.h"

#include "tests/unit/policy/loading.h"

namespace berm::test {
namespace {

class Planning : public Loading {
 protected:
  Planning() {
    write(home() + "/code/project/file");
    request.workspace = home() + "/code/project";
  }

  CagePlan plan_for(const std::string& yaml) {
    const CompiledImage image(load(yaml));
    Ruleset ruleset(landlock_abi());
    Grants grants;
    return plan_grants(loaded, image.get(), false, ruleset, grants);
  }
};

// To check reads costs every open a look at its path, and every program several round trips.
TEST_F(Planning, ThePresetsLeaveHidingToLandlock) {
  for (const std::string preset : {"standard", "privileged", "everyday"})
    EXPECT_FALSE(plan_for("extends: " + preset).checks_reads) << preset;
}

TEST_F(Planning, ReadsAreCheckedOnlyForAPatternThatCanMatchInTheWorkspace) {
  const auto checks = [this](const std::string& pattern) {
    return plan_for("filesystem: {deny: ['" + pattern + "']}").checks_reads;
  };
  for (const char* pattern : {"~/*/*/.env", "~/c*/project/keys", "~/**/.env", "~/*/**/.env"})
    EXPECT_TRUE(checks(pattern)) << pattern;
  for (const char* pattern : {"~/.token.*", "~/*/other/.env"}) EXPECT_FALSE(checks(pattern)) << pattern;
}

}  // namespace
}  // namespace berm::test
