// Deletes the files "preinit", "constructor", "main" and "destructor", each at that stage of its life, and
// prints an answer for each.

void try_to_delete(const char* path);

namespace {

void before_every_library() { try_to_delete("preinit"); }
__attribute__((section(".preinit_array"), used)) void (*const preinit)() = before_every_library;

}  // namespace

int main() { try_to_delete("main"); }
