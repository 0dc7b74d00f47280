#include "policy/compile/layers.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "policy/compile/complaint.h"
#include "policy/compile/expand.h"
#include "policy/compile/keys.h"
#include "policy/git/plain_file.h"
#include "policy/presets/presets.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxPolicySize = 1 << 20;
constexpr size_t kMaxFiles = 64;

const YamlNode* find_entry(const YamlNode& map, std::string_view key) {
  for (size_t i = 0; map.kind == YamlNode::kMap && i < map.children.size(); i += 2) {
    if (map.children[i].text == key) return &map.children[i + 1];
  }
  return nullptr;
}

bool is_agent_preset(const YamlNode& root) {
  const YamlNode* section = find_entry(root, "preset");
  const YamlNode* flag = section != nullptr ? find_entry(*section, "agent") : nullptr;
  return flag != nullptr && flag->text == "true";
}

bool exists(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void check_version(const Layer& layer) {
  const YamlNode* version = find_entry(layer.root, "version");
  if (version == nullptr) return;
  const std::string_view text = version->text;
  const auto number =
      parse_quantity(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text, Unit::kCount);
  if (number == kPolicyVersion) return;
  fail_at(layer.origin_of(*version),
          number > kPolicyVersion
              ? "version " + escaped(text) + " needs a newer berm; this one reads version 1"
              : "version must be 1");
}

void forget_positions(YamlNode& node) {
  node.line = node.column = 0;
  for (YamlNode& child : node.children) forget_positions(child);
}

// Only a list, a map or a quoted string is read as YAML, so that `*.tmp` and `[::1]:80` need no quotes.
Layer setting_layer(const std::string& setting) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw Error("--set takes KEY=VALUE, such as budget.max_files=20, not " + in_quotes(setting));
  }
  const std::string text = setting.substr(equals + 1);
  YamlNode value{.kind = YamlNode::kScalar, .text = text};
  if (text.empty()) throw Error("--set " + escaped(setting) + " has no value");
  if (text.find_first_of("{\"'") == 0 || (text.starts_with('[') && text.find("]:") == std::string::npos) ||
      (text.starts_with('[') && text.ends_with(']'))) {
    value = parse_yaml(text, "--set " + setting.substr(0, equals));
    forget_positions(value);
  }
  const YamlNode key{.kind = YamlNode::kScalar, .text = setting.substr(0, equals)};
  return {.root = {.kind = YamlNode::kMap, .children = {key, value}}, .origin = {.file = "--set"}};
}

class Gatherer {
 public:
  explicit Gatherer(const PolicyRequest& request) : request_(request) {}

  Layers gather() {
    add_main();
    for (Layer& file : files_) file.needs_trust = result_.from_workspace;
    std::vector<Layer> settings;
    for (const std::string& setting : request_.settings) {
      add_extended(settings.emplace_back(setting_layer(setting)), "");
    }
    if (result_.name.empty()) result_.name = join(named_presets_, " + ");
    // Presets such as `ssh` only add to another.
    const bool implies_default = !contains(preset_names_, "base") && !stands_alone_;
    if (implies_default) {
      result_.name = files_.empty() && !result_.name.empty() ? request_.default_preset + " + " + result_.name
                                                             : result_.name;
      preset_names_.clear();
      presets_.clear();
      add_preset(request_.default_preset);
      for (const std::string& name : named_presets_) add_preset(name);
    }
    if (result_.name.empty()) result_.name = stands_alone_ ? "--set" : request_.default_preset;
    add_agent();
    warn_of_empty_files(implies_default);
    for (auto* group : {&presets_, &files_, &settings}) {
      for (Layer& layer : *group) {
        layer.origin.layer = static_cast<int>(result_.all.size()) + 1;
        result_.all.push_back(std::move(layer));
      }
    }
    return std::move(result_);
  }

 private:
  void add_main() {
    if (!request_.file.empty()) return add_named(request_.file, "", "", nullptr);
    const std::string own = join_path(request_.workspace, kPolicyFileName);
    result_.from_workspace = exists(own);
    if (result_.from_workspace) return add_file(own, kPolicyFileName, nullptr);
    if (exists(join_path(request_.workspace, "berm.yml"))) {
      result_.warnings.emplace_back("berm.yml is not used; name it berm.yaml");
    }
    if (const std::string user = user_policy_file(); exists(user)) add_file(user, user, nullptr);
  }

  // One that holds only comments is empty too.
  void warn_of_empty_files(bool implies_default) {
    std::vector<std::string> in_force = named_presets_;
    if (implies_default) in_force.insert(in_force.begin(), request_.default_preset);
    if (!result_.agent.empty() && !contains(in_force, result_.agent)) in_force.push_back(result_.agent);
    std::vector<std::string> empty;
    for (const Layer& file : files_)
      (file.root.children.empty() ? empty : in_force).push_back(escaped(file.origin.file));
    if (!request_.settings.empty()) in_force.emplace_back("--set");
    for (const std::string& name : empty)
      result_.warnings.push_back(name + " is empty; the policy in force is " + join(in_force, " + "));
  }

  void add_agent() {
    const std::string name(name_of(request_.program));
    const auto root = find_preset(name);
    if (!root || !is_agent_preset(*root)) return;
    result_.agent = name;
    if (!contains(named_presets_, name)) result_.name += " + " + name;
    add_preset(name);
  }

  // False if there is no such preset.
  bool add_preset(const std::string& name) {
    if (contains(preset_names_, name)) return true;
    auto root = find_preset(name);
    if (!root) return false;
    preset_names_.push_back(name);
    Layer layer{.root = std::move(*root), .origin = {.file = "preset " + name, .preset = true}};
    add_extended(layer, "");
    presets_.push_back(std::move(layer));
    return true;
  }

  // A preset's name wins over a file's, so that a file called "strict" cannot stand in for the preset.
  void add_named(const std::string& name, const std::string& directory, const std::string& shown_directory,
                 const Origin* from) {
    if (add_preset(name)) {
      if (from == nullptr || !from->preset) named_presets_.push_back(name);
      return;
    }
    std::string path = from != nullptr ? expand_or_fail(name, *from) : name;
    const bool relative = !path.starts_with('/');
    const std::string shown = relative && !shown_directory.empty() ? join_path(shown_directory, path) : path;
    if (relative) path = join_path(directory.empty() ? real_path(".") : directory, path);
    const bool like_preset =
        name.find_first_of("/.") == std::string::npos || !closest_word(name, preset_names()).empty();
    if (like_preset && !exists(path)) {
      fail(from, "there is no preset or file " + in_quotes(name) + suggestion(name, preset_names()));
    }
    add_file(path, shown, from, from == nullptr);
  }

  // Only a file named on the command line may be a pipe, as in `-p <(…)`.
  void add_file(const std::string& path, const std::string& shown, const Origin* from,
                bool may_be_pipe = false) {
    const std::string real = real_path(path);
    if (contains(open_files_, real))
      fail(from, in_quotes(shown) + " extends itself, directly or through other files");
    if (contains(file_paths_, real)) return;
    if (file_paths_.size() == kMaxFiles) fail(from, "a policy may be made of at most 64 files");
    file_paths_.push_back(real);
    if (from == nullptr) result_.name = shown;

    Layer layer{.origin = {.file = shown}, .path = path};
    auto content = read_plain_file(path, kMaxPolicySize);
    if (!content && errno == EINVAL && may_be_pipe) {
      layer.path.clear();
      content = read_file(path, kMaxPolicySize + 1);
    }
    if (content ? (bytes_ += content->size()) > kMaxPolicySize : errno == EFBIG) {
      fail(from, escaped(shown) + " is too large: a policy may be 1 MiB in all");
    }
    if (!content) {
      fail(from, "cannot read the policy " + escaped(shown) + ": " +
                     (errno == EINVAL ? "it is not a regular file" : error_text(errno)));
    }
    layer.content = std::move(*content);
    layer.root = parse_yaml(layer.content, shown);
    open_files_.push_back(real);
    add_extended(layer, layer.path.empty() ? "" : std::string(parent_of(real)));
    open_files_.pop_back();
    files_.push_back(std::move(layer));
  }

  void add_extended(const Layer& layer, const std::string& directory) {
    check_version(layer);
    const YamlNode* extends = find_entry(layer.root, "extends");
    if (extends == nullptr || extends->kind == YamlNode::kNull) return;
    const bool is_list = extends->kind == YamlNode::kList;
    if (is_list ? extends->children.empty() : extends->text == "none") {
      stands_alone_ = true;
      return;
    }
    for (const YamlNode& entry : is_list ? std::span(extends->children) : std::span(extends, 1)) {
      const Origin from = layer.origin_of(entry);
      if (entry.kind != YamlNode::kScalar || entry.text.empty()) {
        fail_at(from, "extends takes a preset, a file, or a list of them");
      }
      add_named(entry.text, directory, directory.empty() ? "" : std::string(parent_of(layer.origin.file)),
                &from);
    }
  }

  [[noreturn]] static void fail(const Origin* from, const std::string& text) {
    throw Error(from != nullptr ? complaint(*from, text) : text);
  }

  const PolicyRequest& request_;
  Layers result_;
  std::vector<Layer> presets_;
  std::vector<Layer> files_;
  std::vector<std::string> preset_names_;
  std::vector<std::string> named_presets_;  // by the user, as opposed to by other presets
  std::vector<std::string> file_paths_;
  std::vector<std::string> open_files_;
  size_t bytes_ = 0;
  bool stands_alone_ = false;
};

}  // namespace

Layers gather_layers(const PolicyRequest& request) { return Gatherer(request).gather(); }

std::string user_policy_file() {
  std::string root = environment_value("XDG_CONFIG_HOME");
  if (!root.starts_with('/')) {
    if (home_directory().empty()) return "";
    root = join_path(home_directory(), ".config");
  }
  return join_path(join_path(root, "berm"), kPolicyFileName);
}

}  // namespace berm
