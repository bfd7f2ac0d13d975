// The command line that all programs share. CLI11 stays behind this header, so that it is compiled once.
#pragma once

#include <halocline/comm/runtime_options.hpp>

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace common {

/// The values that a number may take, ends included. NaN and infinity never pass.
struct Limits {
  double min = std::numeric_limits<double>::lowest();
  double max = std::numeric_limits<double>::max();
};

/// Has --help, --version, --device, --transport and --json from the start. Each option writes to the
/// variable given, whose present value is its default.
class CommandLine {
 public:
  /// A program that does not run on `ranks` has no --device and no --transport.
  CommandLine(const std::string& program, const std::string& description, bool ranks = true);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  void flag(const std::string& name, bool& value, const std::string& help);
  void option(const std::string& name, int& value, const std::string& help, Limits limits = {});
  void option(const std::string& name, std::int64_t& value, const std::string& help, Limits limits = {});
  void option(const std::string& name, double& value, const std::string& help, Limits limits = {});
  /// Exactly `count` numbers after one flag, as in `--grid 32 32 32`.
  void option(const std::string& name, std::vector<int>& values, int count, const std::string& help,
              Limits limits = {});
  void option(const std::string& name, std::vector<double>& values, int count, const std::string& help,
              Limits limits = {});
  /// Free text. `shape` is what the help shows for it, such as "F.npy".
  void text(const std::string& name, std::string& value, const std::string& shape, const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);

  /// Returns the text to print if --help or --version was given, else "". Throws UsageError.
  [[nodiscard]] std::string parse(int argc, const char* const* argv);

  [[nodiscard]] bool given(const std::string& name) const;
  [[nodiscard]] const std::string& program() const { return program_; }
  /// `options`, with what --device and --transport ask of a Runtime.
  [[nodiscard]] halocline::RuntimeOptions runtime(halocline::RuntimeOptions options = {}) const;
  /// A name that parse_transport() takes.
  [[nodiscard]] const std::string& transport() const { return transport_; }
  [[nodiscard]] bool json() const { return json_; }

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string program_;
  std::string device_ = "auto";
  std::string transport_ = "auto";
  bool json_ = false;
};

}  // namespace common
