#include "tests/fuzz/target.h"

#include <cstdlib>

#include "policy/support/error.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm::fuzz {

TempDirectory::TempDirectory() : path_("/tmp/berm-fuzz-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno(path_);
  path_ = real_path(path_);
}

TempDirectory::~TempDirectory() { remove_tree(path_); }

// A new file each time, because ext4 flushes one that is truncated and written again.
std::string TempDirectory::write(std::string_view name, std::string_view content) const {
  std::string file = join_path(path_, name);
  unlink(file.c_str());
  const Fd fd(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd || !write_all(fd.get(), content)) throw_errno(file);
  return file;
}

}  // namespace berm::fuzz
