# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-released [REGEX]  the last release's end-to-end tests, or those that match, against today's berm
release=e5f7656
suite=${BERM_RELEASED_BUILD:-$top/build-released}/$release
need build test
[[ ${BERM_TEST_BUILD:-} ]] || build_product
today=$(realpath "${BERM_TEST_BUILD:-$build}")

mkdir -p "$suite"
(
  flock 9 # several checkouts may share it
  [[ ! -e $suite/built ]] || exit 0
  if ! git -C "$top" cat-file -e "$release^{commit}"; then
    echo "dev: test-released needs a clone whose history has $release" >&2
    exit 1
  fi
  git -C "$top" archive --prefix=source/ "$release" | tar -x -C "$suite"
  cp "$top/tests/released/suite/CMakeLists.txt" "$suite"
  cmake -S "$suite" -B "$suite/build" -G Ninja --log-level=WARNING -DRELEASE="$suite/source" >&2
  cmake --build "$suite/build" --parallel "${BERM_JOBS:-$(nproc)}" >&2
  "$top/cmake/fetch_promtool.sh" "$suite/build/tools"
  touch "$suite/built"
) 9>"$suite/lock"

# Today's berm beside the release's test programs, where every user can reach them.
prefix=$(mktemp -d -p /var/tmp berm-released.XXXXXX)
trap 'rm -rf "$prefix"' EXIT
mkdir -p "$prefix/tests/programs"
cp -a "$today"/{bin,lib,libexec} "$prefix"
cp -a "$suite/build/tests/programs/bin" "$prefix/tests/programs"
ln -s "$suite/build/tools" "$prefix"
chmod -R a+rX "$prefix"

# It is for judge.sh to say which failures count.
BERM_TEST_BUILD=$prefix ctest --test-dir "$suite/build" --parallel "${BERM_JOBS:-$(nproc)}" --output-on-failure \
  --output-junit "$prefix/results.xml" -R "${1:-.}" || true
{
  ctest --test-dir "$suite/build" -N | sed -n 's/^ *Test *#[0-9]*: \(.*\)/\1 not-run/p'
  sed -n -e 's/^\s*<testcase name="\([^"]*\)".* status="run".*/\1 passed/p' \
    -e 's/^\s*<testcase name="\([^"]*\)".* status="fail".*/\1 failed/p' "$prefix/results.xml"
} | "$top/tests/released/judge.sh" "$top/tests/released/differences.txt"
