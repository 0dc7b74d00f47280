#include "policy/support/error.h"

#include <cerrno>
#include <cstring>

namespace berm {

std::string error_text(int error) {
  const char* text = strerrordesc_np(error);
  return text != nullptr ? text : "error " + std::to_string(error);
}

void throw_errno(const std::string& what) { throw Error(what + ": " + error_text(errno)); }

}  // namespace berm
