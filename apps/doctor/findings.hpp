// What is wrong with a job, and how to put it right.
#pragma once

#include <string>
#include <vector>

#include "survey.hpp"

namespace doctor {

/// A fault gives wrong results or crashes; a warning costs speed or may hurt another job.
enum class Severity { fault, warning, note };

struct Finding {
  std::string id;
  Severity severity;
  std::string problem;
  std::string fix;
};

/// The worst come first.
std::vector<Finding> diagnose(const Survey& survey);

}  // namespace doctor
