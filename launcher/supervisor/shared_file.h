#pragma once

#include <cstddef>
#include <string>

#include "policy/engine/image.h"
#include "policy/engine/shared.h"
#include "policy/model/policy.h"
#include "policy/support/fd.h"

namespace berm {

// The supervisor's side of the file that policy/engine/shared.h describes. The ledger is part of it in
// preload mode only. Throws Error.
class SharedFile {
 public:
  explicit SharedFile(Mode mode);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  Ledger& ledger() { return *static_cast<Ledger*>(ledger_); }
  // In preload mode, once published.
  Mailbox& mailbox() { return *static_cast<Mailbox*>(mailbox_); }

  // Writes the header and the image, and makes the file reachable as `path`.
  void publish(SharedHeader header, const Image& image, const std::string& library, const std::string& path);

 private:
  Fd memory_;  // in preload mode
  void* ledger_ = nullptr;
  void* mailbox_ = nullptr;
  std::string path_;
};

}  // namespace berm
