#include "launcher/base/printing/diagnostics.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "policy/support/text.h"

namespace berm {
namespace {

void log(spdlog::level::level_enum level, std::string_view prefix, std::string_view text) {
  static spdlog::logger logger = [] {
    spdlog::logger made("berm", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("berm: %v");
    made.set_level(environment_value("BERM_LOG") == "debug" ? spdlog::level::debug : spdlog::level::info);
    return made;
  }();
  const std::string line = std::string(prefix).append(text);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void log_error(std::string_view text) { log(spdlog::level::err, "", text); }
void log_warning(std::string_view text) { log(spdlog::level::warn, "warning: ", text); }
void log_note(std::string_view text) { log(spdlog::level::info, "", text); }
void log_debug(std::string_view text) { log(spdlog::level::debug, "debug: ", text); }

}  // namespace berm
