#include "launcher/supervisor/terminal/pen.h"

#include <algorithm>

namespace berm::terminal {
namespace {

using Colour = Pen::Colour;

struct Attribute {
  int on, off;
};
constexpr Attribute kAttributes[] = {{1, 22}, {2, 22}, {3, 23}, {5, 25}, {6, 25},
                                     {7, 27}, {8, 28}, {9, 29}, {53, 55}};

Colour named(int code) { return {Colour::Kind::kNamed, {static_cast<uint8_t>(code)}}; }

// 38;5;N and 38;2;R;G;B, which use up the parameters after `index`, or the same with colons.
Colour extended(const Csi& sgr, size_t& index) {
  const size_t parts = sgr.parameters[index].size();
  size_t part = 0;
  const auto next = [&] {
    return static_cast<uint8_t>(parts > 1 ? sgr.number(index, 0, ++part) : sgr.number(++index));
  };
  const uint8_t form = next();
  if (form == 5) return {Colour::Kind::kIndexed, {next()}};
  if (form != 2) return {};
  if (parts > 5) next();  // the colour space
  return {Colour::Kind::kDirect, {next(), next(), next()}};
}

std::string parameters_of(const Colour& colour, const char* extended_code) {
  const auto value = [&](size_t index) { return ";" + std::to_string(colour.values[index]); };
  if (colour.kind == Colour::Kind::kDefault) return "";
  if (colour.kind == Colour::Kind::kNamed) return value(0);
  return extended_code +
         (colour.kind == Colour::Kind::kIndexed ? ";5" + value(0) : ";2" + value(0) + value(1) + value(2));
}

std::string sgr_of(const Pen& pen) {
  std::string text = "0";
  for (const Attribute& attribute : kAttributes) {
    if ((pen.attributes >> attribute.on & 1) != 0) text += ";" + std::to_string(attribute.on);
  }
  if (pen.underline != 0) text += pen.underline == 1 ? ";4" : ";4:" + std::to_string(pen.underline);
  text = csi(text + parameters_of(pen.foreground, ";38") + parameters_of(pen.background, ";48") + "m");
  // By itself, since some terminals take only 16 parameters.
  const std::string underline = parameters_of(pen.underline_colour, "58");
  return underline.empty() ? text : text + csi(underline + "m");
}

}  // namespace

void Pen::apply(const Csi& sgr) {
  for (size_t index = 0; index < std::max<size_t>(sgr.parameters.size(), 1); ++index) {
    const int code = sgr.number(index);
    for (const Attribute& attribute : kAttributes) {
      if (code == attribute.on) attributes |= uint64_t{1} << attribute.on;
      if (code == attribute.off) attributes &= ~(uint64_t{1} << attribute.on);
    }
    if (code == 0) *this = {.draws_lines = draws_lines, .link = link};
    if (code == 4) underline = static_cast<uint8_t>(sgr.number(index, 1, 1));
    if (code == 21) underline = 2;
    if (code == 24) underline = 0;
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) foreground = named(code);
    if ((code >= 40 && code <= 47) || (code >= 100 && code <= 107)) background = named(code);
    if (code == 38) foreground = extended(sgr, index);
    if (code == 48) background = extended(sgr, index);
    if (code == 58) underline_colour = extended(sgr, index);
    if (code == 39) foreground = {};
    if (code == 49) background = {};
    if (code == 59) underline_colour = {};
  }
}

std::string Pen::after(const Pen& before) const {
  if (*this == before) return "";
  std::string text = sgr_of(*this);
  if (draws_lines != before.draws_lines) text += draws_lines ? "\x1b(0" : "\x1b(B";
  if (link != before.link) text += "\x1b]" + (link ? *link : "8;;") + "\x1b\\";
  return text;
}

}  // namespace berm::terminal
