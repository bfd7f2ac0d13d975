#include "benchmark_flags.hpp"

#include <benchmark/benchmark.h>
#include <halocline/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "common/distinct_files.hpp"
#include "common/file.hpp"

namespace halocline::bench {
namespace {

// Google Benchmark would print its usage and exit with status 0, leaving the other ranks behind.
[[noreturn]] void refuse_choice() {
  detail::misuse(
      "a --benchmark_ flag has a bad value: format and out_format take console, json or csv; time_unit takes "
      "ns, us, ms or s; color takes auto, true or false");
}

// Releases before 1.8 take a bare number of seconds, and later ones warn without the "s".
std::string min_time_flag(std::string value) {
  if (value.ends_with('s')) value.pop_back();
  char* end = nullptr;
  const double seconds = std::strtod(value.c_str(), &end);
  const std::string_view suffix = end;
  if (HALOCLINE_BENCHMARK_TAKES_SUFFIXES && suffix == "x" && seconds >= 1)
    return "--benchmark_min_time=" + value;
  if (!suffix.empty() || std::isnan(seconds) || seconds <= 0 || seconds >= 1e6) {
    detail::misuse("--benchmark_min_time takes a positive number of seconds, not '", value, "'");
  }
  return "--benchmark_min_time=" + value + (HALOCLINE_BENCHMARK_TAKES_SUFFIXES ? "s" : "");
}

}  // namespace

BenchmarkFlags::BenchmarkFlags(int argc, char** argv)
    : flags_{"--benchmark_time_unit=us", "--benchmark_min_time=0.05", "--benchmark_color=false"} {
  for (int i = 0; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (i > 0 && (word.starts_with("--benchmark_") || word.starts_with("--v="))) {
      flags_.emplace_back(word);
    } else {
      others_.push_back(argv[i]);
    }
  }
}

void BenchmarkFlags::apply(bool json, const std::string& replay) {
  if (json) flags_.emplace_back("--benchmark_format=json");
  std::vector<char*> words{others_.front()};
  for (std::string& flag : flags_) {
    const std::string value = flag.substr(flag.find('=') + 1);
    if (flag.starts_with("--benchmark_min_time=")) flag = min_time_flag(value);
    if (flag.starts_with("--benchmark_out=")) {
      common::check_distinct({{"--replay", replay}}, {{"--benchmark_out", value}});
      common::check_writable(value);
    }
    if (flag.starts_with("--benchmark_repetitions=") && std::strtol(value.c_str(), nullptr, 10) < 1) {
      detail::misuse("--benchmark_repetitions takes a positive number, not '", value, "'");
    }
    words.push_back(flag.data());
  }
  int count = static_cast<int>(words.size());
  words.push_back(nullptr);
  benchmark::Initialize(&count, words.data(), refuse_choice);
  if (count > 1) detail::misuse("Google Benchmark does not take '", words[1], "'; --help lists the flags");
}

bool BenchmarkFlags::wants_csv() const {
  return std::ranges::any_of(flags_, [](const std::string& flag) { return flag.ends_with("format=csv"); });
}

}  // namespace halocline::bench
