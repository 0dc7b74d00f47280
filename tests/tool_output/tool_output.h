#pragma once

// The .txt files here are unedited output from failing programs in /tmp/demo, by pytest 7.2, Python 3.11,
// GCC 12, clang 14, GoogleTest 1.12, Node 20, cargo 1.95 and Go 1.19.

#include <string>

namespace berm::test {

// The content of NAME.txt. Throws Error.
std::string tool_output(const std::string& name);

}  // namespace berm::test
