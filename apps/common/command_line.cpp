#include "common/command_line.hpp"

#include <CLI/CLI.hpp>
#include <halocline/core/error.hpp>
#include <halocline/core/settings.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "common/text.hpp"

namespace common {
namespace {

std::string show(double value) {
  return value == std::floor(value) && std::abs(value) < 1e18 ? cat(static_cast<std::int64_t>(value))
                                                              : cat(value);
}

// CLI11 would read 010 as octal, and let NaN through a range check.
template <class T>
T read_number(const std::string& name, const std::string& text, Limits limits) {
  constexpr bool whole = std::is_integral_v<T>;
  char* end = nullptr;
  const long double value = std::strtold(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(value) || (whole && value != std::floor(value))) {
    misuse(name, " takes a ", whole ? "whole" : "finite", " number, not '", text, "'");
  }
  // Half the range of a 64-bit integer, so that the limit is exact as a double.
  const double largest = whole ? std::min(static_cast<double>(std::numeric_limits<T>::max()), 0x1p62)
                               : std::numeric_limits<double>::max();
  const double min = std::max(limits.min, -largest);
  const double max = std::min(limits.max, largest);
  if (static_cast<double>(value) > max) misuse(name, " must be at most ", show(max), ", not ", text);
  if (static_cast<double>(value) < min) misuse(name, " must be at least ", show(min), ", not ", text);
  return whole ? static_cast<T>(value) : static_cast<T>(std::strtod(text.c_str(), nullptr));
}

template <class T>
void add_number(CLI::App& app, const std::string& name, T& value, const std::string& help, Limits limits) {
  const auto store = [name, &value, limits](const CLI::results_t& words) {
    value = read_number<T>(name, words.back(), limits);
    return true;
  };
  CLI::Option* option = app.add_option(name, store, help)->type_name(std::is_integral_v<T> ? "N" : "X");
  // A default outside the limits stands for "chosen by the program", which the help text explains.
  const auto initial = static_cast<double>(value);
  if (initial >= limits.min && initial <= limits.max) option->default_str(show(initial));
}

template <class T>
void add_numbers(CLI::App& app, const std::string& name, std::vector<T>& values, int count,
                 const std::string& help, Limits limits) {
  const auto store = [name, &values, limits](const CLI::results_t& words) {
    values.clear();
    for (const std::string& word : words) values.push_back(read_number<T>(name, word, limits));
    return true;
  };
  app.add_option(name, store, help)->type_name(std::is_integral_v<T> ? "N" : "X")->expected(count);
}

}  // namespace

struct CommandLine::Parser : CLI::App {
  using CLI::App::App;
};

CommandLine::CommandLine(const std::string& program, const std::string& description, bool ranks)
    : parser_(std::make_unique<Parser>(description, program)), program_(program) {
  parser_->get_formatter()->column_width(36);
  parser_->set_version_flag("--version", cat(program, " ", HALOCLINE_VERSION_MAJOR, ".",
                                             HALOCLINE_VERSION_MINOR, ".", HALOCLINE_VERSION_PATCH));
  if (ranks) {
    choice("--device", device_, {"auto", "gpu", "cpu"}, "Where to compute; auto takes a GPU if there is one");
    std::vector<std::string> names{halocline::to_string(halocline::Transport::automatic)};
    for (const halocline::Transport transport : halocline::transports)
      names.push_back(halocline::to_string(transport));
    choice("--transport", transport_, names, "How ranks exchange data");
  }
  flag("--json", json_, "Print the result as one JSON object");
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->add_flag(name, value, help);
}

void CommandLine::option(const std::string& name, int& value, const std::string& help, Limits limits) {
  add_number(*parser_, name, value, help, limits);
}

void CommandLine::option(const std::string& name, std::int64_t& value, const std::string& help,
                         Limits limits) {
  add_number(*parser_, name, value, help, limits);
}

void CommandLine::option(const std::string& name, double& value, const std::string& help, Limits limits) {
  add_number(*parser_, name, value, help, limits);
}

void CommandLine::option(const std::string& name, std::vector<int>& values, int count,
                         const std::string& help, Limits limits) {
  add_numbers(*parser_, name, values, count, help, limits);
}

void CommandLine::option(const std::string& name, std::vector<double>& values, int count,
                         const std::string& help, Limits limits) {
  add_numbers(*parser_, name, values, count, help, limits);
}

void CommandLine::text(const std::string& name, std::string& value, const std::string& shape,
                       const std::string& help) {
  const auto store = [name, shape, &value](const CLI::results_t& words) {
    value = words.back();
    if (value.empty() || value.starts_with("--")) misuse(name, " needs a value: ", name, " ", shape);
    return true;
  };
  parser_->add_option(name, store, help)->type_name(shape)->default_str(value);
}

void CommandLine::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                         const std::string& help) {
  const auto store = [name, &value, choices](const CLI::results_t& words) {
    value = words.back();
    if (std::ranges::find(choices, value) == choices.end()) {
      misuse(name, " must be one of ", join(choices), ", not '", value, "'");
    }
    return true;
  };
  parser_->add_option(name, store, help)->type_name(join(choices, "|"))->default_str(value);
}

std::string CommandLine::parse(int argc, const char* const* argv) {
  try {
    parser_->parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return parser_->help();
  } catch (const CLI::CallForVersion& version) {
    return cat(version.what(), "\n");
  } catch (const CLI::ExtrasError&) {
    misuse("unknown argument '", parser_->remaining().front(), "'; --help lists the flags");
  } catch (const CLI::ParseError& error) {
    misuse(error.what(), "; --help lists the flags");
  }
  return "";
}

bool CommandLine::given(const std::string& name) const { return parser_->count(name) > 0; }

halocline::RuntimeOptions CommandLine::runtime(halocline::RuntimeOptions options) const {
  options.device = halocline::parse_device_kind(device_);
  if (halocline::parse_transport(transport_) == halocline::Transport::proxy) options.thread_multiple = true;
  return options;
}

}  // namespace common
