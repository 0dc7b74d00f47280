#pragma once

// Tables of driver calls that change a file, and a way to try a whole table in one run.
//
// Each call gets a directory of its own, "@" in the tables, with "file", "other", "link" (to "file") and an
// empty "sub". {d} is a descriptor of that directory and {f} a read-only one of "file".

#include <map>
#include <string>

#include "tests/harness/sandbox.h"

namespace berm::test {

Words libc_file_changes();
Words libc_directory_changes();

// These begin with `route`: "syscall", "inline" or "sixth VALUE".
Words system_call_file_changes(const std::string& route);  // all but changes of times
Words system_call_time_changes(const std::string& route);
Words system_call_directory_changes(const std::string& route);

class CallTrial {
 public:
  // Makes the directories beneath `parent`. Leaves out calls on xattrs where the file system has none.
  CallTrial(const Sandbox& sandbox, std::string parent, Words calls);

  // Makes every call under berm. Gives "CALL: ANSWER" for each that answered none of `expected`.
  Words answers_other_than(const Words& expected) const;

  // The calls whose directories differ from how they were made, be it only in a change time.
  Words calls_that_changed_something() const;

 private:
  std::string directory(size_t index) const;
  std::map<std::string, std::string> fingerprint(size_t index) const;

  const Sandbox& sandbox_;
  std::string parent_;
  Words calls_;
  std::vector<std::map<std::string, std::string>> fingerprints_;
};

}  // namespace berm::test
