#pragma once

// Picks the first real error out of a tool's output.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berm {

// Its text is raw bytes.
struct Finding {
  std::string type;      // an exception's name, "CompileError", "LinkError", "TestFailure" or "Panic"
  std::string location;  // FILE:LINE, in the project's own code where the output names any; or empty
  std::string message;
  std::string test;  // the name of the test that failed
  // A test runner or compiler said that this failed. A bare stack trace may only have been logged.
  bool certain = false;
};

// Without colour codes, hyperlinks, or the text that a carriage return draws over.
std::string plain_text(std::string_view output);

// Of plain text: the first certain error, else the first of any kind. One must start within `limit` bytes.
std::optional<Finding> find_error(std::string_view text, size_t limit = SIZE_MAX);

// What `berm brief` keeps of a log of any size, which it reads in bounded memory.
struct Digest {
  std::optional<Finding> finding;
  std::string tail;  // the last lines that are not blank
  uint64_t lines = 0;
};

Digest digest_log(int fd, bool find_errors);

}  // namespace berm
