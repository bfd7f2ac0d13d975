// A field without its C++ type. Plans are made for and run on lists of these, which can be made at run time.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/detail/decomposition/grid_setup.hpp>
#include <halocline/detail/plan/spec.hpp>
#include <halocline/grid/field_options.hpp>

namespace halocline::detail {

// What an array tells of itself.
struct ArrayShape {
  std::optional<WideIndex> strides{};
  std::optional<WideIndex> extents{};
  std::optional<std::uint64_t> size{};
  std::uint64_t pitch = 0;  // in bytes
  std::uint64_t rows = 0;   // of a plane
  std::optional<std::int64_t> component_stride{};
};

// All numbers count elements.
struct FieldStrides {
  WideIndex cells{};
  std::int64_t components = 0;
  std::int64_t span = 0;  // from the first element to the last, padding included
};

// Where a field keeps one block.
struct FieldBlock {
  std::byte* data = nullptr;  // the cell `box.begin`, which is the first ghost cell
  WideBox box{};              // in local indices
  FieldStrides strides{};
  int local = 0;          // its rank
  std::size_t array = 0;  // the one of that rank's that holds it
};

struct FieldDescription {
  const ElementType* type = nullptr;
  int axes = 0;
  WideIndex stagger{};  // 0 or 1
  Components components{};
  OwnBlocks own{};
  Vector<FieldBlock> blocks{};
  // By local rank. Each has one, unless the field is scattered: then each block is an allocation of its own.
  Vector<Vector<Array>> arrays{};
  bool is_scattered = false;
  // Hashes, so that an exchange checks any number of blocks at once.
  std::uint64_t place = 0;  // see place_of()
  std::uint64_t layout = 0;
  std::uint64_t addresses = 0;
  Holder holder{};
  Claims viewed{};  // the Buffers and Fields whose memory this views

  void expect_not_moved() const {
    if (arrays.empty()) misuse("this Field has been moved from");
  }
  void expect_memory() const {
    expect_not_moved();
    if (const char* problem = viewed.broken(&holder))
      misuse("the Buffer or Field that this Field views ", problem, ": make the Field anew");
  }
  [[nodiscard]] const FieldBlock& block(int local) const;
  // For a field of one block: other memory with the same layout.
  void move_to(std::byte* data) {
    if (blocks[0].box.empty()) return;
    arrays[0][0].data = blocks[0].data = data;
    addresses = hash_bytes(data, 0);
  }
  // "3 planar x double, staggered on (0, 1)".
  [[nodiscard]] std::string kind() const {
    return cat(to_string(components), " x ", type->name,
               stagger == WideIndex{} ? "" : ", staggered on " + text_of(stagger, axes));
  }
};

using FieldList = Span<const FieldDescription* const>;

// A block's array of the user's.
struct UserArray {
  std::byte* data;
  ArrayShape shape;
};

// Both do what the constructors of Field say. The first is collective, and `owner` gets its memory.
FieldDescription allocate_field(const Communicator& comm, const Decomposition& grid, const ElementType& type,
                                const FieldOptions& options, std::shared_ptr<const void>& owner);
FieldDescription view_field(const Communicator& comm, const Decomposition& grid, const ElementType& type,
                            const FieldOptions& options, const Vector<UserArray>& arrays);

// Lets an AnyField follow a Field, and notice its end. It stays with the object when the contents are moved.
class FieldAnchor {
 public:
  FieldAnchor() = default;
  FieldAnchor(FieldAnchor&& /*other*/) noexcept {}
  FieldAnchor& operator=(FieldAnchor&& /*other*/) noexcept { return *this; }

  [[nodiscard]] std::weak_ptr<const FieldDescription> follow(const FieldDescription& field) const {
    if (!life_) life_ = std::shared_ptr<const FieldDescription>(shared<char>(), &field);
    return life_;
  }

 private:
  mutable std::shared_ptr<const FieldDescription> life_;
};

}  // namespace halocline::detail
