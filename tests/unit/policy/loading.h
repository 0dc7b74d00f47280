#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "policy/compile/load.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/support/error.h"
#include "tests/harness/sandbox.h"

namespace berm::test {

// Loads policies in this process, with the sandbox's home, workspace and state.
class Loading : public testing::Test, public Sandbox {
 protected:
  Loading() {
    setenv("HOME", home().c_str(), 1);
    setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
    for (const char* name :
         {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME",
          "GIT_CONFIG_GLOBAL", "SSH_AUTH_SOCK", "PLACE", "XDG_RUNTIME_DIR"}) {
      unsetenv(name);
    }
    request.workspace = workspace();
    request.state_directory = state();
  }

  const Policy& load() { return loaded = load_policy(request); }
  const Policy& load(const std::string& yaml) {
    write(request.file = policy_path(), yaml);
    return load();
  }

  // The error, without the sandbox's root before a file's name; "" if the policy loads.
  template <typename... Yaml>
  std::string error_of(const Yaml&... yaml) {
    try {
      load(yaml...);
    } catch (const Error& error) {
      const std::string text = error.what();
      return text.starts_with(root()) ? text.substr(root().size() + 1) : text;
    }
    return "";
  }

  Match match(const std::string& name) const { return match_path(CompiledImage(loaded).get(), path(name)); }
  std::string class_of(const std::string& name) const { return name_for(match(name).path_class); }

  void shell(const std::string& script) const {
    const Result result = plain_shell("set -e; " + script);
    ASSERT_EQ(result.exit_code, 0) << result;
  }

  PolicyRequest request;
  Policy loaded;
};

}  // namespace berm::test
