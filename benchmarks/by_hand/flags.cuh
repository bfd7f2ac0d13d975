// How the hand-written kernels wait for another rank.
#pragma once

#include <cuda/atomic>

namespace halocline::bench {

template <class Word>
using SystemFlag = cuda::atomic_ref<Word, cuda::thread_scope_system>;

/// It gives up after about a second, and the check of the data then fails.
template <class Word>
__device__ void await_at_least(Word& word, Word least) {
  constexpr long long patience = 2'000'000'000;
  const long long start = clock64();
  while (SystemFlag<Word>(word).load(cuda::memory_order_acquire) < least && clock64() - start < patience) {
  }
}

}  // namespace halocline::bench
