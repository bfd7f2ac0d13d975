// Graphs after their capture: edges, user objects and launches.
#include "calls.hpp"
#include "leaks.hpp"
#include "streams.hpp"

#include <algorithm>
#include <map>

namespace stand_in {
namespace {

// The application's references. Graphs hold copies, and the last one to go calls the destructor.
struct UserObject {
  std::shared_ptr<void> shared;
  unsigned references;
};

struct Executable {
  std::vector<Node> nodes;                      // each after all that it depends on
  std::vector<std::vector<std::size_t>> after;  // for each node, as positions in `nodes`
  std::vector<std::shared_ptr<void>> user_objects;
  Mark last_launch;
};

// Nodes keep the order of their capture as far as their edges allow, which is the order of a lane.
std::unique_ptr<Executable> instantiate(const Graph& graph) {
  auto executable = std::make_unique<Executable>();
  executable->user_objects = graph.user_objects;
  std::map<const Node*, std::size_t> positions;
  const auto is_next = [&](const Node& node) {
    const auto placed = [&](cudaGraphNode_t other) { return positions.contains(node_of(other)); };
    return !positions.contains(&node) && std::all_of(node.after.begin(), node.after.end(), placed);
  };
  while (positions.size() < graph.nodes.size()) {
    const auto next = std::find_if(graph.nodes.begin(), graph.nodes.end(), is_next);
    require(next != graph.nodes.end());
    positions[&*next] = executable->nodes.size();
    executable->nodes.push_back(*next);
    std::vector<std::size_t>& after = executable->after.emplace_back();
    for (cudaGraphNode_t other : next->after) after.push_back(positions[node_of(other)]);
  }
  return executable;
}

void launch(Executable& executable, Stream& stream) {
  forbid_capture_of(stream);
  enqueue(stream, {}, &executable.last_launch);
  std::vector<Mark> marks;
  for (const Node& node : executable.nodes) {
    std::vector<Mark> after{stream.tail, node.lane != nullptr ? *node.lane : nullptr};
    for (const std::size_t position : executable.after[marks.size()]) after.push_back(marks[position]);
    marks.push_back(submit(node.gpu, std::move(after), node.step));
    if (node.lane != nullptr) *node.lane = marks.back();
  }
  marks.push_back(stream.tail);
  const auto keep_user_objects = [held = executable.user_objects] { return true; };
  executable.last_launch = stream.tail = submit(stream.gpu, std::move(marks), keep_user_objects);
}

void release_references(cudaUserObject_t handle, unsigned count) {
  auto* object = reinterpret_cast<UserObject*>(handle);
  require(count <= object->references);
  object->references -= count;
  if (object->references == 0) delete object;
}

}  // namespace

extern "C" {

cudaError_t cudaGraphAddDependencies(cudaGraph_t /*graph*/, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* /*edges*/,
                                     std::size_t count) {
  return context_call(__func__, [&] {
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<cudaGraphNode_t>& after = node_of(to[i])->after;
      require(std::count(after.begin(), after.end(), from[i]) == 0);
      after.push_back(from[i]);
    }
  });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t /*graph*/, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData* /*edges*/,
                                        std::size_t count) {
  return context_call(__func__, [&] {
    for (std::size_t i = 0; i < count; ++i) require(std::erase(node_of(to[i])->after, from[i]) > 0);
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* handle, void* data, cudaHostFn_t destroy,
                                 unsigned references, unsigned /*flags*/) {
  return context_call(__func__, [&] {
    const auto destroy_later = [destroy](void* held) { call_back([destroy, held] { destroy(held); }); };
    *handle = reinterpret_cast<cudaUserObject_t>(new UserObject{{data, destroy_later}, references});
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
  return context_call(__func__, [&] { release_references(handle, count); });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t handle, unsigned count,
                                      unsigned flags) {
  return context_call(__func__, [&] {
    graph_of(graph)->user_objects.push_back(reinterpret_cast<UserObject*>(handle)->shared);
    if (flags == cudaGraphUserObjectMove) release_references(handle, count);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return context_call(__func__, [&] {
    require(graph != nullptr);
    delete graph_of(graph);
    count_held("graphs", -1);
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* handle, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return context_call(__func__, [&] {
    require(graph != nullptr);
    *handle = reinterpret_cast<cudaGraphExec_t>(instantiate(*graph_of(graph)).release());
    count_held("graphs", 1);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t stream) {
  return context_call(__func__, [&] { launch(*reinterpret_cast<Executable*>(handle), stream_of(stream)); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t handle) {
  return context_call(__func__, [&] {
    require(handle != nullptr);
    delete reinterpret_cast<Executable*>(handle);
    count_held("graphs", -1);
  });
}

}  // extern "C"
}  // namespace stand_in
