#include "policy/git/config.h"
#include "policy/git/index.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

using namespace std::string_literals;

bool parse_config(std::string_view input) {
  const auto entries = parse_git_config(input);
  if (!entries) return false;
  for (const GitConfigEntry& entry : *entries) {
    require((entry.key + entry.value).find('\0') == std::string::npos,
            "an entry ends where git's C string does");
  }
  // The empty line ends a value that was being continued.
  const auto longer = parse_git_config(std::string(input) + "\n\n[core]\npager = x\n");
  require(longer && !longer->empty() && longer->back() == GitConfigEntry{"core.pager", "x"},
          "nothing hides a setting that follows it");
  return true;
}

bool read_index(std::string_view input) {
  static const TempDirectory directory;
  directory.write("index", input);
  GitIndex index(directory.path(), 20, input.size() % 2 == 0);
  index.tracks("src/a");
  index.load();
  // No entry can have a NUL, so only a damaged index, or a submodule above it, tracks this.
  return !index.tracks("\0"s);
}

// An entry for a regular file, up to its name.
std::string entry_start() {
  return std::string(24, '\0') + "\0\0\x81\xa4"s + std::string(32, '\0') + "\0\5"s;
}

}  // namespace

Target git_config_target() {
  return {"git_config",
          parse_config,
          {"[core]\n\tbare = false ; why\n\tfilemode\n[remote \"o\\\"x\"]\r\n\turl = \"a b\"\\\n c\\t # d\n",
           "\xef\xbb\xbf[includeIf \"gitdir:~/x/\"] path = y\n[a.B]c=\n"}};
}

Target git_index_target() {
  const std::string checksum(20, '\0');
  return {"git_index",
          read_index,
          {"DIRC\0\0\0\2\0\0\0\1"s + entry_start() + "src/a\0\0\0\0\0link\0\0\0\x14"s + checksum + checksum,
           "DIRC\0\0\0\4\0\0\0\2"s + entry_start() + "\0src/a\0"s + entry_start() + "\1b\0"s + checksum}};
}

}  // namespace berm::fuzz
