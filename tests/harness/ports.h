#pragma once

#include <string>

namespace berm::test {

// A TCP port of 127.0.0.1 that was free a moment ago, for a server that must be told one.
std::string free_port();

// Whether something listens there.
bool is_listening(const std::string& port);

}  // namespace berm::test
