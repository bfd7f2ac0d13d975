// Linux grants more memory than it has, and kills the process that touches it. This refuses beforehand.
#pragma once

namespace halocline::jacobi {

/// Throws MemoryError if `bytes` is more than this host, or this job's control group, has left.
void require_host_memory(double bytes);

}  // namespace halocline::jacobi
