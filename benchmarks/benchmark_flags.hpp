// Google Benchmark's flags.
#pragma once

#include <string>
#include <vector>

namespace halocline::bench {

/// Takes Google Benchmark's flags out of a command line.
class BenchmarkFlags {
 public:
  BenchmarkFlags(int argc, char** argv);

  /// The program's name and the other flags.
  [[nodiscard]] std::vector<char*>& others() { return others_; }
  /// Hands them to Google Benchmark. Throws UsageError for those that it does not take.
  void apply(bool json, const std::string& replay);
  [[nodiscard]] bool wants_csv() const;

 private:
  std::vector<char*> others_;
  std::vector<std::string> flags_;
};

}  // namespace halocline::bench
