// Notices memory that has moved under something which remembers its address.
//
// A Buffer or a Field is a variable that holds memory, and the application may swap, grow or destroy it at
// any time. Each holding has a Tenure, which says what has become of it. A message, a list or a graph that
// keeps an address also keeps a claim on the tenures there, and checks its claims before each use.
#pragma once

#include <halocline/core/error.hpp>

#include <memory>

namespace halocline::detail {

struct Tenure;
struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

using HolderNames = std::shared_ptr<const Vector<std::uint64_t>>;

// The member that makes a variable the holder of a tenure.
//
// An object that is only relocated, as in a growing vector, stays the same variable. But one that has been
// moved from and is then given other contents, as in std::swap, keeps its name for those.
class Holder {
 public:
  Holder() = default;
  // A copy holds nothing.
  Holder(const Holder& /*other*/) {}
  Holder(Holder&& other) noexcept { *this = std::move(other); }
  Holder& operator=(Holder&& other) noexcept;
  ~Holder();

  // Ends the tenure, and begins one of `ranges`.
  void hold(Vector<AddressRange> ranges = {}, bool owns = false, HolderNames claimed = nullptr);
  void set_size(std::uint64_t size);

  [[nodiscard]] const std::shared_ptr<Tenure>& tenure() const { return held_; }
  // Whether this variable has been given the contents of another, and was made with a claim on the variable
  // `holder`. Memory that those contents name may then lie there: both were swapped.
  [[nodiscard]] bool takes_turns_with(std::uint64_t holder) const;

 private:
  void take(std::shared_ptr<Tenure> tenure, Holder* from) noexcept;
  void end() noexcept;

  std::shared_ptr<Tenure> held_;
  std::shared_ptr<Tenure> left_;  // what was moved out of this variable,
  std::uint64_t left_as_ = 0;     // and the name that it had then
  HolderNames left_claimed_;
};

inline constexpr const char* swapped_away = "has been swapped or has migrated";

class Claims {
 public:
  // With `whole`, the claim also breaks when a Buffer gets another size.
  void add(const std::shared_ptr<const Tenure>& tenure, bool whole = false);
  // Claims the memory of every Buffer and Field that has `address`.
  void add_at(const void* address, bool only_owners = false);
  // Claims every Buffer and Field of the process.
  void add_all();
  // Drops the claims that `others` lacks.
  void keep_those_of(const Claims& others);
  // Takes the present holders for the right ones.
  void renew();
  // Adds the variables that are claimed to a sorted list.
  void list_holders(Vector<std::uint64_t>& holders) const;

  // What has become of a Buffer or Field, as in "has been destroyed or has grown"; null if all are as they
  // were. A `claimant` may have been swapped along with its memory.
  [[nodiscard]] const char* broken(const Holder* claimant = nullptr) const;

  // Whether memory that is still held lies in another variable than when it was claimed.
  [[nodiscard]] bool has_swaps() const;

 private:
  struct Claim {
    std::shared_ptr<const Tenure> tenure;
    std::uint64_t holder;
    std::uint64_t size;
    bool whole;
  };

  Vector<Claim> claims_;
  mutable std::uint64_t changes_seen_ = 0;
};

// The living tenures that have `address`.
Vector<std::shared_ptr<const Tenure>> tenures_at(const void* address);

}  // namespace halocline::detail
