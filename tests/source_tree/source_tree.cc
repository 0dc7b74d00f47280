#include "tests/source_tree/source_tree.h"

namespace berm::test {

std::string source_path(const std::string& name) { return BERM_SOURCE_DIR "/" + name; }

}  // namespace berm::test
