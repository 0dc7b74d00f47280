#pragma once

#include <cstdint>

namespace berm {

// Why a path is not of the class that its rule gives it.
enum class Ground : uint8_t {
  kNone,
  kIgnored,
  kToolMade,       // it lies in a directory with one of filesystem.tool_marks
  kOutput,         // it lies in a directory named in filesystem.outputs
  kIgnoredOutput,  // or in an ignored one named in filesystem.ignored_outputs
  kOutputFile,     // git ignores it, and its name is in filesystem.output_files
  kTracked,        // a preset took its directory for scratch, but git tracks files there
  kGitDirectory,
};

}  // namespace berm
