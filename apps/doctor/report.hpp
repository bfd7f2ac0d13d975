// The survey as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "findings.hpp"
#include "survey.hpp"

namespace doctor {

std::string as_text(const Survey& survey, const std::vector<Finding>& findings);
std::string as_json(const Survey& survey, const std::vector<Finding>& findings);

/// How a process's ranks travel to the others.
std::string encode(const std::vector<Rank>& ranks);
std::vector<Rank> decode(const std::string& text);

const char* name_of(Outcome outcome);
const char* name_of(Severity severity);

}  // namespace doctor
