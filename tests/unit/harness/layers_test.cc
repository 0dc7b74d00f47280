#include "tests/harness/end_to_end.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

class Layers : public testing::Test, public Sandbox {
 protected:
  Layers() {
    for (const char* folder : {"policy/engine", "shim"}) make_directory(folder);
    for (const char* layer : {"base", "gate", "records", "modes", "guards", "supervisor", "cli"}) {
      make_directory(std::string("launcher/") + layer);
    }
  }

  Result check() const { return plain({source_path("cmake/check_layers.sh")}); }

  Result check_include(const std::string& file, const std::string& header) const {
    write(file, "#include \"" + header + "\"\n");
    Result result = check();
    remove(file);
    return result;
  }
};

TEST_F(Layers, AnIncludeMayPointDownOrSideways) {
  for (const char* header : {"launcher/gate/a.h", "launcher/modes/confine/a.h", "policy/model/a.h"}) {
    EXPECT_THAT(check_include("launcher/modes/broker/a.cc", header), Exits(0)) << header;
  }
}

TEST_F(Layers, AnIncludeThatPointsUpIsNamed) {
  for (const auto& [file, header] :
       std::map<std::string, std::string>{{"launcher/base/runs/a.h", "launcher/gate/a.h"},
                                          {"launcher/guards/network/proxy/a.cc", "launcher/supervisor/a.h"},
                                          {"launcher/supervisor/a.cc", "launcher/cli/parser/a.h"},
                                          {"launcher/gate/a.cc", "../cli/a.h"},
                                          {"launcher/cli/a.cc", "tests/harness/a.h"},
                                          {"policy/compile/a.cc", "launcher/base/a.h"},
                                          {"policy/engine/a.cc", "policy/support/a.h"},
                                          {"shim/hooks/a.cc", "policy/compile/a.h"}}) {
    EXPECT_THAT(check_include(file, header), AllOf(Exits(1), Says(file + ":1:")));
  }
}

TEST_F(Layers, AFolderThatIsNoLayerIsNamed) {
  make_directory("launcher/misc");
  EXPECT_THAT(check(), AllOf(Exits(1), Says("launcher/misc/ is not one of the layers")));
}

}  // namespace
}  // namespace berm::test
