// embed_presets OUTPUT.cc PRESET.yaml…: writes the definition of embedded_presets().

#include <cstdio>
#include <string>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/yaml/document.h"

namespace berm {
namespace {

void pack(const YamlNode& node, std::string& nodes, std::string& text) {
  nodes += "  {" + std::to_string(node.kind) + ", " + std::to_string(node.line) + ", " +
           std::to_string(node.column) + ", " + std::to_string(node.children.size()) + ", " +
           std::to_string(text.size()) + "},\n";
  text += node.text + '\0';
  for (const YamlNode& child : node.children) pack(child, nodes, text);
}

std::string string_literal(const std::string& bytes) {
  std::string literal = "\"";
  for (const char byte : bytes) {
    char octal[8];
    snprintf(octal, sizeof octal, "\\%03o", static_cast<unsigned char>(byte));
    literal += octal;
  }
  return literal + '"';
}

void embed(const std::string& output, const std::vector<std::string>& files) {
  std::string source = "#include \"policy/presets/embedded.h\"\n\nnamespace berm {\n";
  std::string table;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto content = read_file(files[i]);
    if (!content) throw_errno("cannot read " + files[i]);
    std::string nodes;
    std::string text;
    pack(parse_yaml(*content, files[i]), nodes, text);
    const std::string array = "kNodes" + std::to_string(i);
    const std::string_view name = name_of(files[i]);
    source.append("constexpr EmbeddedNode ").append(array).append("[] = {\n").append(nodes).append("};\n");
    table.append("  {\"").append(name.substr(0, name.rfind('.'))).append("\", ").append(array);
    table.append(", ").append(string_literal(text)).append("},\n");
  }
  source += "constexpr EmbeddedPreset kPresets[] = {\n" + table + "};\n";
  source += "std::span<const EmbeddedPreset> embedded_presets() { return kPresets; }\n}\n";
  replace_file(output, source, 0644);
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) try {
  if (argc < 3) throw berm::Error("usage: embed_presets OUTPUT.cc PRESET.yaml...");
  berm::embed(argv[1], {argv + 2, argv + argc});
  return 0;
} catch (const std::exception& failure) {
  fprintf(stderr, "%s\n", failure.what());
  return 1;
}
