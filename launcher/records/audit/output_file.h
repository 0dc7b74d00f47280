#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "policy/support/fd.h"

namespace berm {

// A file that the user asked berm to write, in a place that an agent may have shaped. No symlink can send
// the writing elsewhere: not one at the name, nor one in the workspace that leads out of it, nor one made
// after this object. A path in /dev or /proc, such as /dev/stdout, is written as it is. Throws Error.
class OutputFile {
 public:
  // `path` may be relative to the current directory.
  OutputFile(const std::string& path, const std::string& workspace);

  // Fails now if replace() would.
  void check_writable();
  // In one step, so that a reader sees all or nothing.
  void replace(std::string_view bytes);
  Fd open_to_append() const;

  // Real up to its last name.
  const std::string& path() const { return path_; }
  bool is_stream() const;

 private:
  Fd open_directory(bool make) const;
  Fd make_temporary(int directory, std::string& name) const;
  [[noreturn]] void fail() const;

  std::string path_;
  mode_t umask_;
  Fd stream_;
};

}  // namespace berm
