#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/records/journal/format.h"
#include "policy/support/fd.h"

namespace berm {

class EndedStores;

// Why something could not be kept. `reason` is an escaped phrase.
struct KeepFailure {
  int error = 0;
  std::string reason;
  bool over_limit = false;  // undo.max_size, and not the disk, is what is full
};

struct StoreOptions {
  uint64_t max_size = UINT64_MAX;
  // A run's store may drop what ended runs have kept, and others may drop its middle versions. Neither holds
  // for an undo's.
  bool of_undo = false;
  bool sync = false;
};

// One run's journal file and old versions on disk. Nothing is made until something is stored. Thread-safe; a
// large copy holds no lock.
class Store {
 public:
  struct Request {
    int fd = -1;  // open for reading
    const FileState& state;
    bool expendable = false;  // the run's own work; what was there before is never evicted
    bool unlinked = false;    // it is about to lose its name, so the file itself might be kept
    const std::function<bool()>& gave_up;
  };

  Store(const std::string& run_directory, StoreOptions options);

  // Where the disk is nearly full, an expendable file is not kept, and that is no failure.
  std::optional<KeepFailure> keep(const Request& request, Version& version);
  // False once it has been evicted.
  bool holds(const Version& version);
  // For a kLinked version whose change did not happen: the store must not share a file with the workspace.
  void unlink_version(const Version& version);
  bool is_shared(const Version& version);

  // Adds whole entries to the journal with one write.
  std::optional<KeepFailure> append(std::string_view entries);
  // Adds an entry with the next append. A kill before then loses it, so it must be one that undo can infer.
  void append_later(const Entry& entry);
  void flush();
  // Writes what is waiting and moves the journal's modification time to now, which it returns.
  uint64_t touch();
  void end();
  uint64_t journal_size();
  bool has_journal() { return journal_size() > 0; }

  // These three are in store_room.cc. The first evicts only this store's versions, and says whether it did.
  bool free_room(uint64_t bytes);
  // If the disk is nearly full, gives up the expendable versions.
  void relieve_disk();
  std::vector<std::string> evictions();

 private:
  struct Pack {
    Fd fd;
    Version version;
    uint64_t size = 0;
  };

  int open_directory();
  int write_journal(std::string_view entries);
  Version next_version(Version::Form form, bool expendable);
  int pack(std::string_view bytes, bool expendable, Version& version);
  int keep_whole(const Request& request, uint64_t cost, Version& version);
  int copy(const Request& request, const std::string& name, uint64_t cost, uint64_t& digest);

  // In store_room.cc.
  bool reserve(uint64_t bytes, bool expendable);
  void release(uint64_t bytes, bool expendable);
  void set_evictable(uint64_t number, uint64_t size);
  uint64_t evict_largest();
  void evict(uint64_t bytes, EndedStores& ended);
  bool free_disk(uint64_t bytes);
  uint64_t free_bytes() const;
  bool is_disk_short(uint64_t bytes) const;
  bool should_pass_over(const Request& request, uint64_t cost);
  int with_room(uint64_t bytes, const std::function<int()>& attempt);
  KeepFailure failure(int error) const;

  const std::string run_directory_;
  const StoreOptions options_;

  std::mutex mutex_;
  Fd directory_;
  Fd journal_;
  uint64_t journal_size_ = 0;
  uint64_t journal_room_ = 0;  // how far its blocks have been set aside
  std::string waiting_;
  uint64_t last_number_ = 0;
  Pack lasting_pack_;
  Pack expendable_pack_;
  std::map<uint64_t, uint64_t> evictable_;          // number to size
  std::set<std::pair<int64_t, uint64_t>> by_size_;  // their negated sizes and numbers, so largest first
  uint64_t lasting_bytes_ = 0;
  uint64_t expendable_bytes_ = 0;
  uint64_t since_count_ = 0;
  uint64_t clearing_until_ns_ = 0;

  uint64_t given_up_bytes_ = 0;  // of this store's versions, evicted or never kept
  std::vector<std::string> ended_evictions_;
};

}  // namespace berm
