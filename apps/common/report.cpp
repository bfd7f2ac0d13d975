#include "common/report.hpp"

#include <nlohmann/json.hpp>

#include "common/standard_output.hpp"

namespace common {

struct Report::Object {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
};

Report::Report() : object_(std::make_unique<Object>()) {}
Report::~Report() = default;

void Report::set(const std::string& key, const std::string& value) { object_->json[key] = value; }
void Report::set(const std::string& key, const std::vector<double>& values) { object_->json[key] = values; }
void Report::set(const std::string& key, const std::vector<std::int64_t>& values) {
  object_->json[key] = values;
}
void Report::set_truth(const std::string& key, bool value) { object_->json[key] = value; }
void Report::set_integer(const std::string& key, std::int64_t value) { object_->json[key] = value; }
void Report::set_real(const std::string& key, double value) { object_->json[key] = value; }

void Report::print() const {
  print_result(object_->json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace common
