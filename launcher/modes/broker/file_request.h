#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <string>

#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/services.h"
#include "policy/engine/file_call.h"

namespace berm {

// A trapped file call with everything that it points to copied, once. The broker acts on the copy.
struct FileRequest {
  FileCall call;
  std::string first;
  std::string second;
  uint64_t resolve = 0;  // openat2's
  std::string text;      // a symlink's content, or an attribute's name
  std::string value;     // an attribute's
  std::optional<std::array<timespec, 2>> times;

  // For a call that is judged like `call` but made in its own way, such as bind. Returns -errno on failure.
  std::function<long(const Pinned&)> perform;
};

// Returns 0, or the errno with which the kernel would have refused the arguments.
int copy_request(const Trap& trap, FileRequest& request);

// Resolves, decides and acts.
Reply serve_request(Services& services, Trap& trap, const FileRequest& request);

}  // namespace berm
