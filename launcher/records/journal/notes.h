#pragma once

#include <string>
#include <vector>

#include "launcher/records/journal/changes.h"

namespace berm {

// What about a change deserves a person's look, judged by its names, modes and sizes.
std::vector<std::string> notes_on(const ChangedFile& file);

}  // namespace berm
