// A callable that is only lent to a function. Unlike std::function it neither allocates nor copies, and each
// lambda adds one function to a file, not a dozen.
#pragma once

namespace halocline::detail {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  // `function` must outlive this, as an argument does that is made in the same call.
  template <class Function>
    requires requires(const Function& function, Arguments... arguments) { function(arguments...); }
  FunctionRef(const Function& function) : function_(&function), call_(call<Function>) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  template <class Function>
  static Result call(const void* function, Arguments... arguments) {
    return static_cast<Result>((*static_cast<const Function*>(function))(arguments...));
  }

  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace halocline::detail
