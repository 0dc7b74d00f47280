#pragma once

#include <string>

namespace berm::test {

// The absolute path of a file of berm's source, such as "docs/policy.md".
std::string source_path(const std::string& name);

}  // namespace berm::test
