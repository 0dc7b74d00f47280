#include "policy/yaml/document.h"

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxNodes = 60'000;
constexpr size_t kMaxBytes = 4 << 20;
constexpr size_t kMaxDepth = 32;

class Source {
 public:
  Source(const std::string& text, const std::string& name) : text_(text), name_(name) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
    if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff")) {
      fail(1, 1, "the file is UTF-16; save it as UTF-8");
    }
    // yaml-cpp does not take a lone CR for a line break.
    for (size_t i = 0; i < text_.size(); ++i) {
      if (text_[i] == '\r' && text_[i + 1] != '\n') text_[i] = '\n';
    }
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
    if (const auto bad = std::find_if(text_.begin(), text_.end(), is_control); bad != text_.end()) {
      const size_t at = bad - text_.begin();
      fail(static_cast<int>(std::count(text_.begin(), bad, '\n') + 1),
           static_cast<int>(at - text_.rfind('\n', at)),
           "a control character (" + escaped({&*bad, 1}) +
               ") has no place in YAML; save the file as UTF-8 text");
    }
  }

  const std::string& text() const { return text_; }
  char at(const YAML::Mark& mark) const {
    return mark.pos >= 0 && static_cast<size_t>(mark.pos) < text_.size() ? text_[mark.pos] : '\0';
  }

  [[noreturn]] void fail(int line, int column, const std::string& cause) const {
    throw Error(escaped(name_) + ":" + std::to_string(line) + ":" + std::to_string(column) + ": " + cause);
  }

  // yaml-cpp names the token that it stumbled on, which is seldom the mistake.
  [[noreturn]] void fail(const YAML::Exception& failure) const {
    const std::vector<std::string> lines = split(text_, '\n');
    const int line = std::clamp(failure.mark.line, 0, static_cast<int>(lines.size()) - 1);
    // A key that lacks its space is noticed only on the next line.
    for (int at = line; at >= std::max(line - 1, 0); --at) {
      if (const size_t column = lines[at].find("\u00a0"); column != std::string::npos) {
        fail(at + 1, static_cast<int>(column) + 1,
             "this is a non-breaking space; replace it with a plain one");
      }
    }
    const std::string& text = lines[line];
    const size_t indent = text.find_first_not_of(' ');
    std::string cause = escaped(failure.msg);
    if (indent != std::string::npos && text[indent] == '\t') {
      cause = "YAML is indented with spaces, not tabs";
    } else if (text.starts_with("```")) {
      cause = "this is a Markdown fence; remove the lines of backticks";
    } else if (failure.msg.find("anchor") != std::string::npos ||
               failure.msg.find("alias") != std::string::npos) {
      cause += "; put a pattern that starts with * in quotes";
    } else if (failure.msg.find("flow") != std::string::npos) {
      cause += "; close each [ and {, and put an entry that holds any of [ ] { } ? in quotes";
    } else if (failure.msg == YAML::ErrorMsg::MAP_VALUE || failure.msg == YAML::ErrorMsg::END_OF_MAP) {
      cause += "; check the indentation, and that each key ends in \": \"";
    }
    fail(line + 1, std::max(failure.mark.column, 0) + 1, cause);
  }

 private:
  std::string text_;
  const std::string& name_;
};

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const Source& source) : source_(source) {}

  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(YamlNode::kNull, mark, "", source_.at(mark) == '~' ? "~" : ""), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    add(make(YamlNode::kScalar, mark, tag, value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) source_.fail(mark.line + 1, mark.column + 1, "this alias refers to itself");
    charge(found->second, open_.size(), mark.line + 1, mark.column + 1);
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.emplace_back(make(YamlNode::kList, mark, tag, ""), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.emplace_back(make(YamlNode::kMap, mark, tag, ""), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    settle_keys(open_.back().first);
    close();
  }

 private:
  [[noreturn]] void fail(const YamlNode& node, const std::string& cause) const {
    source_.fail(node.line, node.column, cause);
  }

  YamlNode make(YamlNode::Kind kind, const YAML::Mark& mark, const std::string& tag,
                const std::string& text) {
    YamlNode node{kind, mark.line + 1, mark.column + 1, text};
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,")) {
      fail(node, "YAML reads " + escaped(tag) + " as a tag; put it in quotes");
    }
    charge(node, open_.size(), node.line, node.column);
    return node;
  }

  void charge(const YamlNode& node, size_t depth, int line, int column) {
    bytes_ += node.text.size();
    if (depth > kMaxDepth) source_.fail(line, column, "this is nested too deeply");
    if (++nodes_ > kMaxNodes || bytes_ > kMaxBytes) {
      source_.fail(line, column, "too large, with its aliases expanded; a policy may have 10,000 rules");
    }
    for (const YamlNode& child : node.children) charge(child, depth + 1, line, column);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    add(std::move(node), anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (!open_.empty()) {
      open_.back().first.children.push_back(std::move(node));
    } else if (root_.kind == YamlNode::kNull) {
      root_ = std::move(node);
    } else if (node.kind != YamlNode::kNull) {
      fail(node, "a second YAML document starts here; a policy is one document");
    }
  }

  // Refuses duplicates, and replaces each `<<` by those entries of its maps that are still missing.
  void settle_keys(YamlNode& map) const {
    std::vector<YamlNode> entries;
    std::vector<YamlNode> merged;
    std::map<std::string, int> lines;
    for (size_t i = 0; i < map.children.size(); i += 2) {
      YamlNode& key = map.children[i];
      YamlNode& value = map.children[i + 1];
      if (key.kind != YamlNode::kScalar) fail(key, "a key must be a plain name");
      if (key.text == "<<") {
        if (value.kind != YamlNode::kList) merged.push_back(value);
        if (value.kind == YamlNode::kList)
          merged.insert(merged.end(), value.children.begin(), value.children.end());
        continue;
      }
      if (const auto [first, added] = lines.try_emplace(key.text, key.line); !added) {
        fail(key, "duplicate key \"" + escaped(key.text) + "\"; join it with the one on line " +
                      std::to_string(first->second));
      }
      entries.push_back(std::move(key));
      entries.push_back(std::move(value));
    }
    for (YamlNode& other : merged) {
      if (other.kind != YamlNode::kMap) fail(other, "<< merges only maps");
      for (size_t i = 0; i < other.children.size(); i += 2) {
        if (!lines.try_emplace(other.children[i].text, 0).second) continue;
        entries.push_back(std::move(other.children[i]));
        entries.push_back(std::move(other.children[i + 1]));
      }
    }
    map.children = std::move(entries);
  }

  const Source& source_;
  YamlNode root_;
  std::vector<std::pair<YamlNode, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

YamlNode parse_yaml(const std::string& text, const std::string& name) {
  const Source source(text, name);
  std::istringstream stream(source.text());
  TreeBuilder builder(source);
  try {
    YAML::Parser parser(stream);
    // yaml-cpp finds empty documents without end at a stray comma.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) source.fail(1, 1, "this is not YAML; look for a stray comma");
    }
  } catch (const YAML::Exception& failure) {
    source.fail(failure);
  }
  return builder.take();
}

}  // namespace berm
