#include <nlohmann/json.hpp>
#include <set>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using ManyCommands = EndToEnd;
BERM_SUITE(ManyCommands, both_modes());

// There are descriptors for following 32 processes at a time.
TEST_P(ManyCommands, EachKeepsItsNumberAndItsEndIsHeardOfWhenDescriptorsRunShort) {
  constexpr size_t kShells = 80;
  write("agent", R"sh(
mkfifo "$TMPDIR/go"; exec 3<>"$TMPDIR/go"
for i in $(seq 80); do sh -c "echo x >a$i; read go; echo y >b$i" <&3 & done
for i in $(seq 80); do until [ -e a$i ]; do sleep 0.01; done; done
seq 80 >&3; wait)sh");
  ASSERT_THAT(plain(Words{"prlimit", "--nofile=256"} + wrapped({"sh", "agent"})), Succeeds());

  std::set<uint64_t> ended;
  for (const std::string& line : berm({"log", "--json", "--action", "command"}).lines()) {
    const nlohmann::json event = nlohmann::json::parse(line);
    EXPECT_EQ(event["files"], 2) << line;
    EXPECT_TRUE(ended.insert(event["command"].get<uint64_t>()).second) << line;
  }
  EXPECT_THAT(ended, SizeIs(kShells));
}

}  // namespace
}  // namespace berm::test
