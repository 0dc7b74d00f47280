#pragma once

// Changes and undos in words, for the commands and the panel.

#include <functional>
#include <string>

#include "launcher/base/printing/style.h"
#include "launcher/records/journal/changes.h"
#include "launcher/records/journal/undo.h"

namespace berm {

// "modified  src/a.c  +3 -1  (emptied)".
std::string change_line(const ChangedFile& file, const std::string& workspace, ListingStyle style);

// "skipped   src/a.c: it changed after the run".
std::string undo_line(const UndoItem& item, const std::string& workspace, bool dry_run, ListingStyle style);

// Those lines for a whole report. A git directory's files mean little one by one, so each gets one line.
void for_each_undo_line(const UndoReport& report, bool dry_run, ListingStyle style,
                        const std::function<void(const std::string&)>& visit);

// "put back 3 paths of run …; `berm undo …` takes this back".
std::string undo_outcome(const RunRecord& run, const UndoReport& report, bool dry_run);

}  // namespace berm
