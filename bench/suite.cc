// berm-suite BUILD DOCS [WORD]: measures everything and rewrites the figures in DOCS/performance.md; or, with
// WORD, only prints the rows whose name contains it.

#include "bench/suite.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

std::string machine() {
  const std::string details = read_file("/proc/cpuinfo").value_or("");
  const size_t field = details.find("model name");
  const size_t start = field == std::string::npos ? field : details.find(": ", field) + 2;
  utsname system{};
  uname(&system);
  const std::string release = system.release;
  return "Measured on " + std::to_string(std::thread::hardware_concurrency()) + " processors (" +
         (start == std::string::npos ? system.machine
                                     : details.substr(start, details.find('\n', start) - start)) +
         "), Linux " + release.substr(0, release.find('-')) +
         (geteuid() == 0 ? ", as root." : ", as an ordinary user.");
}

void rewrite_page(const std::string& path, const std::string& figures) {
  constexpr std::string_view kBegin = "<!-- figures -->\n";
  std::string page = read_file(path).value_or("");
  const size_t begin = page.find(kBegin);
  const size_t end = page.find("<!-- end of figures -->");
  if (begin == std::string::npos || end == std::string::npos)
    throw Error(path + " has no place marked for the figures");
  replace_file(path, page.replace(begin + kBegin.size(), end - begin - kBegin.size(), figures), 0644);
}

void run_suite(const std::string& build, const std::string& docs, const std::string& filter) {
  Fixtures fixtures(build);
  const std::vector<Overhead> overheads = measure_overheads(fixtures, filter);
  const std::string tables = tables_of(overheads, measure_limits(fixtures, filter));
  fputs(tables.c_str(), stdout);
  if (!filter.empty()) return;
  replace_file(docs + "/performance.svg", chart_of(overheads), 0644);
  rewrite_page(docs + "/performance.md", machine() + "\n\n" + tables);
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw berm::Error("usage: berm-suite BUILD DOCS [WORD]");
    berm::run_suite(berm::real_path(argv[1]), argv[2], argc > 3 ? argv[3] : "");
    return 0;
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-suite: %s\n", failure.what());
    return 1;
  }
}
