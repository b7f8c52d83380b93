// How lsq reports misuse.
#pragma once

#include "lsq/detail/push_macros.inc"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "lsq/detail/config.hpp"

namespace lsq {

/// Thrown on misuse. The message names the argument and, where there is one, the row.
class Error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Receives the message in a program built without exceptions. If it returns, lsq aborts.
using ErrorHandler = void (*)(const char* message);

namespace detail {

inline void print_error(const char* message) { std::fprintf(stderr, "%s\n", message); }

inline std::atomic<ErrorHandler> error_handler{print_error};

/// Reports misuse, with the parts streamed into one message.
template <class... Parts>
[[noreturn]] LSQ_COLD void fail(Parts... parts) {
  std::ostringstream message;
  ((message << "lsq: ") << ... << parts);
#if defined(__cpp_exceptions)
  throw Error(message.str());
#else
  error_handler.load()(message.str().c_str());
  std::abort();
#endif
}

}  // namespace detail

/// Replaces the handler, which by default prints to standard error. Returns the old one.
inline ErrorHandler set_error_handler(ErrorHandler handler) {
  return detail::error_handler.exchange(handler != nullptr ? handler : detail::print_error);
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
