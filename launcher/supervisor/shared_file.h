#pragma once

#include <string>

#include "policy/engine/image.h"
#include "policy/engine/shared.h"
#include "policy/support/fd.h"

namespace berm {

// The supervisor's side of the file that policy/engine/shared.h describes.
class SharedFile {
 public:
  // Writes the header and the image, and makes the file reachable as `path`. Throws Error.
  SharedFile(SharedHeader header, const Image& image, const std::string& library, std::string path);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  int descriptor() const { return file_.get(); }
  // In preload mode.
  Mailbox& mailbox() { return *mailbox_; }

 private:
  const std::string path_;
  Fd file_;
  Mailbox* mailbox_ = nullptr;
};

}  // namespace berm
