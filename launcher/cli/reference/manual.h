#pragma once

#include <string>

namespace berm {

// berm(1) in roff, with every subcommand, option and policy key that this berm has.
std::string manual_page();

}  // namespace berm
