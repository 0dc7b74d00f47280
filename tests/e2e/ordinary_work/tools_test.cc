// Shells, editors, archivers and first builds, none of which may notice berm.

#include "ordinary_work.h"

namespace berm::test {
namespace {

using Tools = OrdinaryWork;
BERM_SUITE(Tools, with_each_user(both_modes()));

TEST_P(Tools, HeredocsAndTempFiles) {
  // Bash uses a pipe for a heredoc that fits one.
  const std::string heredoc = "wc -c <<END\n$(seq 30000)\nEND\ncat <(echo substituted)";
  EXPECT_THAT(run({"bash", "-c", heredoc}), AllOf(Succeeds(), Answers("168894 substituted")));
  EXPECT_THAT(run({"zsh", "-c", heredoc}), AllOf(Succeeds(), Answers("168894 substituted")));
  EXPECT_THAT(work(R"(
    for file in $(mktemp) $(mktemp -p /tmp) $(mktemp -p /var/tmp); do echo kept >$file; cat $file; rm $file; done
    directory=$(env -u TMPDIR mktemp -d); echo inside >$directory/a; cat $directory/a; rm -r $directory)"),
              AllOf(Succeeds(), Answers("kept kept kept inside")));
}

TEST_P(Tools, Editors) {
  write("change.patch", "--- src/a.txt\n+++ src/a.txt\n@@ -1 +1 @@\n-five\n+six\n");
  EXPECT_THAT(work(R"(
    sed -i s/one/two/ src/a.txt
    printf ',s/two/three/\nw\n' | ed -s src/a.txt
    vim -N -u NONE -i NONE -es -c s/three/four/ -c wq src/a.txt
    perl -pi -e s/four/five/ src/a.txt
    patch -sp0 <change.patch)"),
              Succeeds());
  EXPECT_THAT(tree("src"), ElementsAre(testing::Pair("a.txt", "file 644 six\n")));
}

TEST_P(Tools, ArchiversAndCopies) {
  write("src/bin/run", "#!/bin/sh\n", 0755);
  write("src/frozen", "frozen\n", 0444);
  make_symlink("../a.txt", "src/bin/link");
  EXPECT_THAT(work(R"(
    mkdir tar zip cp
    tar cJf a.tar.xz src; tar xpf a.tar.xz -C tar
    zip -qry a.zip src; unzip -q a.zip -d zip
    cp -a src cp; cp -a src $TMPDIR; mv $TMPDIR/src moved
    gzip src/a.txt; gunzip src/a.txt.gz; install -Dm755 src/bin/run installed/bin/run)"),
              Exits(0));
  for (const char* copy : {"tar/src", "zip/src", "cp/src", "moved"})
    EXPECT_EQ(tree(copy), tree("src")) << copy;
}

using Builds = OrdinaryWork;
BERM_SUITE(Builds, both_modes());

TEST_P(Builds, AThousandPipelinesInDash) {
  EXPECT_THAT(run({"dash", "-c", R"(
    i=0
    while [ $i -lt 1000 ]; do echo $i | cat | { read n; echo $n >>log; }; i=$((i + 1)); done
    wc -l <log)"},
                  {"-q"}),
              AllOf(Exits(0), Answers("1000"), testing::Field(&Result::err, "")));
}

TEST_P(Builds, CMakeAndMake) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(hello C)\nadd_library(part part.c)\n"
        "add_executable(hello main.c)\ntarget_link_libraries(hello part)\n");
  write("part.c", "const char* text = \"built\";\n");
  write("main.c", "#include <stdio.h>\nextern const char* text;\nint main() { puts(text); }\n");
  EXPECT_THAT(work("cmake -B build; make -j2 -C build; build/hello; cc main.c part.c -o hello; ./hello"),
              AllOf(Succeeds(), Prints("built\nbuilt\n")));
}

TEST_P(Builds, PythonAndAVirtualEnvironment) {
  write("module.py", "NAME = 'imported'\n");
  write("main.py", R"(
import multiprocessing, shutil, sqlite3, subprocess, tempfile, module
with multiprocessing.Pool(2) as pool:
    print(module.NAME, pool.map(abs, [-1]))
with sqlite3.connect("data.db") as database:
    database.execute("create table t as select 1")
with tempfile.TemporaryDirectory() as directory:
    shutil.copytree("src", directory + "/src")
    subprocess.run(["cat", directory + "/src/a.txt"], env={})
)");
  EXPECT_THAT(work("python3 -m venv venv; test -x venv/bin/pip; venv/bin/python -u main.py"),
              AllOf(Succeeds(), Answers("imported [1] one")));
}

TEST_P(Builds, Node) {
  write("main.js", R"(
const fs = require("fs/promises");
(async () => {
  await fs.cp("src", "copy", {recursive: true});
  await Promise.all([1, 2, 3].map((n) => fs.writeFile("copy/" + n, "")));
  console.log(require("child_process").execSync("ls copy").toString().trim());
  await fs.rm("copy", {recursive: true});
  await fs.writeFile(process.env.HOME + "/a", "").catch((error) => console.log(error.code));
})();
)");
  EXPECT_THAT(run({"node", "main.js"}), AllOf(Exits(0), Answers("1 2 3 a.txt EACCES")));
}

TEST_P(Builds, NpmInstall) {
  if (find_program("npm").empty()) GTEST_SKIP() << "NPM IS NOT INSTALLED";
  write("~/package/package.json", R"({"name": "part", "version": "1.0.0", "bin": {"part": "cli.js"}})");
  write("~/package/cli.js", "#!/usr/bin/env node\nconsole.log('installed');\n", 0755);
  write_files("~/package/file", 250);
  write("package.json", R"({"name": "app", "version": "1.0.0"})");
  ASSERT_THAT(plain_shell("tar czf ~/part.tgz -C ~ package"), Succeeds());
  EXPECT_THAT(work("npm install --offline --no-audit --no-fund --no-update-notifier ~/part.tgz; "
                   "node_modules/.bin/part"),
              AllOf(Succeeds(), Prints("installed")));
}

TEST_P(Builds, CargoBuild) {
  write("Cargo.toml", "[package]\nname = \"hello\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
  write("src/main.rs", "fn main() { println!(\"built\"); }\n");
  EXPECT_THAT(work("cargo build --offline; target/debug/hello"),
              AllOf(Exits(0), Answers("built"), Not(Refuses())));
}

}  // namespace
}  // namespace berm::test
