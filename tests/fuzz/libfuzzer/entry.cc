// libFuzzer's way into the target that BERM_FUZZ_TARGET names. Without that variable it lists the targets.
// The target's seeds are first written to the directory BERM_FUZZ_SEEDS, if that is set.

#include <cstdio>
#include <cstdlib>

#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/fuzz/target.h"

namespace {

bool (*chosen)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const std::string name = berm::environment_value("BERM_FUZZ_TARGET");
  const std::string corpus = berm::environment_value("BERM_FUZZ_SEEDS");
  for (const berm::fuzz::Target& target : berm::fuzz::all_targets()) {
    if (name.empty()) puts(target.name);
    if (name != target.name) continue;
    chosen = target.run;
    for (size_t i = 0; !corpus.empty() && i < target.seeds.size(); ++i) {
      berm::replace_file(corpus + "/seed" + std::to_string(i), target.seeds[i]);
    }
    return 0;
  }
  if (!name.empty()) fprintf(stderr, "there is no target %s\n", berm::escaped(name).c_str());
  exit(name.empty() ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
