// The whole library. In a file that nvcc compiles, it also brings the library's kernels into the program.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/comm/runtime.hpp>
#include <halocline/core/buffer.hpp>
#include <halocline/core/for_each.hpp>
#include <halocline/core/graph.hpp>
#include <halocline/core/registration.hpp>
#include <halocline/exchange/all_reduce.hpp>
#include <halocline/exchange/broadcast.hpp>
#include <halocline/exchange/gather.hpp>
#include <halocline/exchange/plan_file.hpp>
#include <halocline/exchange/transfer.hpp>
#include <halocline/patterns/any_index_halo.hpp>
#include <halocline/patterns/halo.hpp>
#include <halocline/patterns/halo_kernel.hpp>
#include <halocline/patterns/index_halo.hpp>
#include <halocline/patterns/migration.hpp>
#include <halocline/patterns/pme_channel.hpp>
#include <halocline/patterns/redistribution.hpp>
#include <halocline/patterns/role_communicator.hpp>
#include <halocline/patterns/shared_nodes.hpp>
