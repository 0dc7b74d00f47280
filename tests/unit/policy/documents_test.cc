#include "launcher/cli/explain/json.h"
#include "loading.h"
#include "policy/compile/keys.h"
#include "policy/compile/listing.h"
#include "policy/presets/presets.h"
#include "policy/support/text.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

using Documents = Loading;

TEST_F(Documents, EveryYamlBlockIsAPolicyThatLoads) {
  Words pages = {"README.md"};
  for (const std::string& name : list(source_path("docs"))) {
    if (name.ends_with(".md")) pages.push_back("docs/" + name);
  }
  int blocks = 0;
  for (const std::string& page : pages) {
    const std::string text = read(source_path(page));
    constexpr std::string_view kFence = "```yaml\n";
    for (size_t at = text.find(kFence); at != std::string::npos; at = text.find(kFence, at), ++blocks) {
      at += kFence.size();
      const std::string yaml = text.substr(at, text.find("```", at) - at);
      EXPECT_EQ(error_of(yaml), "") << page << ":\n" << yaml;
    }
  }
  EXPECT_GE(blocks, 2);
}

TEST_F(Documents, TheManualNamesEveryKeyPresetAndSecret) {
  Words names = preset_names();
  for (const Key& key : all_keys()) {
    if (!key.for_presets_only()) names.emplace_back(key.name);
  }
  for (const PathRule& rule : load().filesystem.rules) {
    if (rule.origin.preset && rule.path_class == PathClass::kDeny) names.push_back(rule.text);
  }
  const std::string manual = read(source_path("docs/policy.md"));
  for (const std::string& name : names) EXPECT_NE(manual.find("`" + name + "`"), std::string::npos) << name;
}

TEST_F(Documents, TheCommittedSchemaIsCurrent) {
  EXPECT_TRUE(read(source_path("docs/berm.schema.json")) == policy_schema() + "\n")
      << "run: build/bin/berm policy schema > docs/berm.schema.json";
}

// With a value for every key that is not its default, so that a key wired to another's field shows.
TEST_F(Documents, EveryKeyIsShownAsItWasSet) {
  std::map<std::string, std::string> expected;
  uint64_t number = 1001;
  for (const Key& key : all_keys()) {
    if (key.for_presets_only()) continue;
    const std::string unique = std::to_string(number += 60);
    std::string value = "/x" + unique;
    // These have tests of their own: two hold maps, and one cannot be set while undo is off.
    if (std::holds_alternative<TokensKey>(key.type) || std::holds_alternative<PricesKey>(key.type) ||
        key.name == "budget.whole_commands")
      continue;
    if (key.name == "credentials.lend" || key.name == "credentials.ask") {
      value = key.name.ends_with("lend") ? "npm" : "gh";
    } else if (key.name == "databases.servers") {
      value = "redis://x" + unique;
    } else if (key.name.starts_with("http.") && key.name != "http.block_downloads_from") {
      value = "GET x" + unique;
    } else if (const auto* quantity = std::get_if<QuantityKey>(&key.type)) {
      value = unique + Words{"", "B", "s", "%", ""}.at(static_cast<size_t>(quantity->unit));
    } else if (std::holds_alternative<RateKey>(key.type)) {
      value = unique + "/min";
    } else if (std::holds_alternative<KeystrokeKey>(key.type)) {
      value = "ctrl-g";
    } else if (const auto* flag = std::get_if<FlagKey>(&key.type)) {
      Draft defaults;
      value = flag->field(defaults) ? "false" : "true";
    } else if (const auto* choice = std::get_if<ChoiceKey>(&key.type)) {
      value = choice->words().back();
    } else if (std::holds_alternative<OnlyKey>(key.type) ||
               (std::holds_alternative<RulesKey>(key.type) && key.name != "network.sockets" &&
                key.name != "approval.ask")) {
      value.erase(0, 1);
    }
    request.settings.push_back(std::string(key.name) + "=" + value);
    expected[std::string(key.name)] = value;
  }
  load("extends: base");
  request.settings.clear();
  // Once as it was set, and once as loaded from what `berm policy show` prints.
  for (int pass = 0; pass < 2; ++pass) {
    for (const ListedKey& key : list_policy(loaded)) {
      if (!expected.contains(std::string(key.name))) continue;
      Words values;
      for (const ListedValue& value : key.values) values.push_back(value.text);
      EXPECT_THAT(values, testing::Contains(expected[std::string(key.name)])) << key.name;
    }
    load(policy_text(loaded, true));
  }
}

}  // namespace
}  // namespace berm::test
