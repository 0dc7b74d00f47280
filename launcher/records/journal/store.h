#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "launcher/records/journal/format.h"
#include "policy/support/fd.h"

namespace berm {

// Why something could not be kept. `reason` is an escaped phrase.
struct KeepFailure {
  int error = 0;
  std::string reason;
  bool over_limit = false;  // undo.max_size, and not the disk, is what is full
};

struct StoreOptions {
  uint64_t max_size = UINT64_MAX;
  bool evicts = true;  // may drop other runs' stores, and its own middle versions, to make room
  bool sync = false;
};

// One run's journal file and old versions on disk. Nothing is made until something is stored. Thread-safe; a
// large copy holds no lock.
class Store {
 public:
  struct Request {
    int fd = -1;  // open for reading
    const FileState& state;
    bool first = false;     // the file as it was before the run, which is never evicted
    bool unlinked = false;  // it is about to lose its name, so the file itself might be kept
    const std::function<bool()>& gave_up;
  };

  Store(const std::string& run_directory, StoreOptions options);

  std::optional<KeepFailure> keep(const Request& request, Version& version);
  // False once it has been evicted.
  bool holds(const Version& version, bool first);
  // For a kLinked version whose change did not happen: the store must not share a file with the workspace.
  void unlink_version(const Version& version, bool first);
  bool is_shared(const Version& version);

  // Adds whole entries to the journal with one write.
  std::optional<KeepFailure> append(std::string_view entries);
  // Adds an entry with the next append. A kill before then loses it, so it must be one that undo can infer.
  void append_later(const Entry& entry);
  // Writes what is waiting and moves the journal's modification time to now, which it returns.
  uint64_t touch();
  bool has_journal();

 private:
  struct Pack {
    Fd fd;
    uint64_t number = 0;
    uint64_t size = 0;
  };

  int open_directory();
  int write_journal(std::string_view entries);
  int pack(std::string_view bytes, bool first, Version& version);
  int keep_whole(const Request& request, uint64_t cost, Version& version);
  int copy(const Request& request, const std::string& name, uint64_t cost);

  bool reserve(uint64_t bytes, bool first);
  void release(uint64_t bytes, bool first);
  uint64_t evict_middle(uint64_t bytes);
  bool free_disk(uint64_t bytes);
  uint64_t free_bytes() const;
  int with_room(uint64_t bytes, const std::function<int()>& attempt);
  KeepFailure failure(int error) const;

  const std::string run_directory_;
  const StoreOptions options_;

  std::mutex mutex_;
  Fd directory_;
  Fd journal_;
  uint64_t journal_size_ = 0;
  std::string waiting_;
  uint64_t last_number_ = 0;
  Pack first_pack_;
  Pack middle_pack_;
  std::map<uint64_t, uint64_t> middle_files_;  // number to size, so oldest first
  uint64_t first_bytes_ = 0;
  uint64_t middle_bytes_ = 0;
  uint64_t ended_bytes_ = 0;  // of other runs, when last counted
  uint64_t since_count_ = 0;
};

}  // namespace berm
