// embed_filters OUTPUT.cc: writes prebuilt_filter(), with the program for every FilterOptions.

#include <cstdio>
#include <string>

#include "launcher/modes/confine/filter.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

void embed(const std::string& output) {
  std::string source = "#include \"launcher/modes/confine/filter.h\"\nnamespace berm {\n";
  source += "constexpr sock_filter kInstructions[] = {\n";
  std::string starts = "0";
  size_t count = 0;
  for (unsigned number = 0; number < FilterOptions::kVariants; ++number) {
    for (const sock_filter& step : compile_filter(syscall_rules(FilterOptions::numbered(number)))) {
      char text[64];
      snprintf(text, sizeof text, "{%u,%u,%u,%u},\n", step.code, step.jt, step.jf, step.k);
      source += text;
      ++count;
    }
    starts += "," + std::to_string(count);
  }
  source += "};\nconstexpr unsigned kStarts[] = {" + starts + "};\n";
  source +=
      "FilterProgram prebuilt_filter(const FilterOptions& options) {\n"
      "  return {kInstructions + kStarts[options.number()], kInstructions + kStarts[options.number() + 1]};\n"
      "}\n}\n";
  replace_file(output, source, 0644);
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) try {
  if (argc != 2) throw berm::Error("usage: embed_filters OUTPUT.cc");
  berm::embed(argv[1]);
  return 0;
} catch (const std::exception& failure) {
  fprintf(stderr, "%s\n", failure.what());
  return 1;
}
