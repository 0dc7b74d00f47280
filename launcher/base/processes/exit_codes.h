#pragma once

// berm's own exit codes, which are those of timeout(1) and the shell.

namespace berm {

inline constexpr int kExitTimeout = 124;
inline constexpr int kExitFailure = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

}  // namespace berm
