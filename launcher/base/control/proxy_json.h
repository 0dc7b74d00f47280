#pragma once

#include <nlohmann/json.hpp>

#include "launcher/base/control/proxy_protocol.h"
#include "policy/git/push_commands.h"

namespace berm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HttpRequest, methods, host, path, certified, is_form, shown)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefUpdate, ref, old_id, new_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Secret, stand_in, real, goes_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RequestTerms, secrets, metered, downloads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRequest, model, bytes, most_output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, input, output, cache_read, cache_write, cache_write_hour, estimated,
                                   model)

}  // namespace berm
