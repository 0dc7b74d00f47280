#pragma once

#include <string>

#include "launcher/base/control/database_protocol.h"

namespace berm {

// The `kind` of an event: "delete", "drop_column".
const char* name_for(Loss::Kind kind);

// "deletes 48,211 of 48,211 rows of customers", escaped. Keys stand in for rows where there is no table.
std::string loss_text(const Loss& loss, const std::string& database);

// The first few of `count`.
std::string losses_text(const Losses& losses, size_t count, const std::string& database);

}  // namespace berm
