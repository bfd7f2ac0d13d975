// The JSON object that --json prints. nlohmann/json stays behind this header, so that it is compiled once.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace common {

/// Keys keep their order. A number that is not finite becomes null.
class Report {
 public:
  Report();
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  void set(const std::string& key, const std::string& value);
  void set(const std::string& key, const std::vector<double>& values);
  void set(const std::string& key, const std::vector<std::int64_t>& values);
  template <class T>
    requires std::is_arithmetic_v<T>
  void set(const std::string& key, T value) {
    if constexpr (std::is_same_v<T, bool>) {
      set_truth(key, value);
    } else if constexpr (std::is_integral_v<T>) {
      set_integer(key, static_cast<std::int64_t>(value));
    } else {
      set_real(key, value);
    }
  }

  /// Writes one line to standard output. Call it on one process.
  void print() const;

 private:
  void set_truth(const std::string& key, bool value);
  void set_integer(const std::string& key, std::int64_t value);
  void set_real(const std::string& key, double value);

  struct Object;
  std::unique_ptr<Object> object_;
};

}  // namespace common
