// Every function that the other headers only declare. This file is compiled in one of two places: in each
// file that includes halocline.hpp, where the functions are inline, or once in library.cpp.
#pragma once

#include <halocline/detail/communicator/communicator_definitions.hpp>
#include <halocline/detail/core/allocation_definitions.hpp>
#include <halocline/detail/core/gpu_definitions.hpp>
#include <halocline/detail/core/graph_definitions.hpp>
#include <halocline/detail/core/tenure_definitions.hpp>
#include <halocline/detail/core/text_definitions.hpp>
#include <halocline/detail/core/tiles_definitions.hpp>
#include <halocline/detail/decomposition/block_boxes_definitions.hpp>
#include <halocline/detail/decomposition/decomposition_definitions.hpp>
#include <halocline/detail/decomposition/grid_setup_definitions.hpp>
#include <halocline/detail/field/field_description_definitions.hpp>
#include <halocline/detail/field/redistribution_definitions.hpp>
#include <halocline/detail/group/process_group_definitions.hpp>
#include <halocline/detail/halo/halo_base_definitions.hpp>
#include <halocline/detail/mesh/index_map_definitions.hpp>
#include <halocline/detail/mesh/shared_nodes_definitions.hpp>
#include <halocline/detail/mesh/span_plan_definitions.hpp>
#include <halocline/detail/messages/collective_definitions.hpp>
#include <halocline/detail/messages/gather_definitions.hpp>
#include <halocline/detail/messages/transfer_definitions.hpp>
#include <halocline/detail/particles/migration_definitions.hpp>
#include <halocline/detail/plan/plan_definitions.hpp>
#include <halocline/detail/plan_file/plan_file_definitions.hpp>
#include <halocline/detail/pme/pme_channel_definitions.hpp>
#include <halocline/detail/runtime/runtime_definitions.hpp>
#include <halocline/detail/step/step_definitions.hpp>
#include <halocline/detail/transport/table_definitions.hpp>
