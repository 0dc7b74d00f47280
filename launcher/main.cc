#include "launcher/command_line/subcommand.h"

int main(int argc, char** argv) { return berm::run_command_line({argv + 1, argv + argc}, BERM_VERSION); }
