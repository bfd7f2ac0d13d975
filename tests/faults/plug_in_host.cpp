// Two shared libraries that each contain the library must share one Runtime and one failure.
//
//   usage: mpiexec -n 2 halocline-test-plug-in-host FIRST SECOND
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  void* const libraries[] = {dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), dlopen(argv[2], RTLD_NOW | RTLD_LOCAL)};
  if (libraries[0] == nullptr || libraries[1] == nullptr || libraries[0] == libraries[1]) return 2;
  const auto expect = [&](int library, const char* function, int right) {
    const int got = reinterpret_cast<int (*)()>(dlsym(libraries[library], function))();
    if (got == right) return;
    std::fprintf(stderr, "%s gives %d in library %d, not %d\n", function, got, library, right);
    std::_Exit(1);
  };
  expect(0, "make_runtime", 1);
  expect(1, "count_local_ranks", 3);
  expect(1, "make_runtime", 0);
  expect(0, "time_out", 1);
  expect(1, "count_local_ranks", -1);
  std::fputs("the libraries share their state\n", stderr);
  std::_Exit(0);
}
