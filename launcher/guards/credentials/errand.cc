#include "launcher/guards/credentials/errand.h"

#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "launcher/guards/commands/outside.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Helper::Options completed(Helper::Options options, const Image& image, const Fd& errors) {
  if (!errors) throw_errno("cannot make a file for a program's errors");
  options.error_descriptor = errors.get();
  if (!options.environment) options.environment = outside_environment(image);
  return options;
}

}  // namespace

nlohmann::json Errand::to_wire() const {
  return {{"exit_code", exit_code},
          {"output", escaped(output)},
          {"errors", escaped(errors)},
          {"instead", escaped(instead)}};
}

Errand Errand::from_wire(const nlohmann::json& reply) {
  const auto text = [&reply](const char* key) { return unescaped(reply.at(key).get<std::string>()); };
  return {reply.at("exit_code"), text("output"), text("errors"), text("instead")};
}

OutsideProgram::OutsideProgram(const Image& image, const std::vector<std::string>& command,
                               Helper::Options options)
    : errors_(memfd_create("berm-errors", MFD_CLOEXEC)),
      helper_(outside_command(image, command), completed(std::move(options), image, errors_)) {}

Errand OutsideProgram::finish(Caller& caller) {
  constexpr size_t kMostErrors = 64 * 1024;
  std::optional<int> exit_code;
  while (!(exit_code = helper_.wait(50 * kMillisecond))) {
    if (caller.gave_up()) throw Error("its caller has left");
  }
  return {*exit_code, helper_.output(), read_file(descriptor_path(errors_.get()), kMostErrors).value_or("")};
}

}  // namespace berm
