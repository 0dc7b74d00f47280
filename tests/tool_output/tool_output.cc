#include "tests/tool_output/tool_output.h"

#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm::test {

std::string tool_output(const std::string& name) {
  const auto text = read_file(BERM_TOOL_OUTPUT "/" + name + ".txt");
  if (!text) throw_errno("cannot read the output of " + name);
  return *text;
}

}  // namespace berm::test
