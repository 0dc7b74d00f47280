#pragma once

// What undo has to know of SQLite, whose databases are up to four files that make sense only together.
// SQLite's own library is no use here: opening a database recovers or checkpoints it, which is a change.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/records/journal/file_state.h"

namespace berm {

inline constexpr std::array<std::string_view, 4> kDatabaseSuffixes = {"", "-wal", "-shm", "-journal"};

// `path` without such a suffix.
std::string database_of(std::string_view path);

// By its name and size alone.
bool may_belong_to_database(std::string_view path, const FileState& state);

bool is_database(const Extent& file);

// Of the pages as a reader sees them, with the write-ahead log applied, so that a checkpoint does not change
// it. 0 if it is no database, or is too large to read whole.
uint64_t database_digest(const Extent& file, const Extent& log);

}  // namespace berm
