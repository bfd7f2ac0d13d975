// Linux grants more memory than it has, and kills the process that touches it. So programs ask beforehand.
#pragma once

namespace common {

/// The bytes that this host has left, or the limit of this job's control group if that is less.
double available_host_bytes();

}  // namespace common
