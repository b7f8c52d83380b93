// Distances on a sphere. A record ends in its place in three dimensions, where the k-d tree finds
// rows by the chord, which rises with the arc and is never longer.
#pragma once

#include "lsq/local/problem/kept_rows.hpp"

namespace lsq::detail::local {

template <class T>
struct Globe;

/// The work of great_circle.hpp. It comes with the option, so that other programs do not compile
/// it.
template <class T>
struct GlobeCalls {
  void (*prepare)(Globe<T>&, KeptRows<T>&);
  Columns<T> (*unwrapped)(const Globe<T>&, const Columns<T>& x);
  Columns<T> (*with_places)(const Globe<T>&, const Columns<T>& records);
  void (*check_latitudes)(const Globe<T>&, const Columns<T>& x, const List<Index>& given_rows);
  void (*squared_arcs)(T* squared_chords, Index n, T per_diameter);
};

/// Without calls, space is flat.
template <class T>
struct Globe {
  static constexpr Index dimensions = 3;

  const GlobeCalls<T>* calls = nullptr;
  T radius = 0;
  Index longitude = 0, latitude = 0;  ///< columns of x
  bool in_basis = false;              ///< whether the basis has powers of the longitude
  T meridian = 0;                     ///< it then sees longitudes within 180° of this one

  explicit operator bool() const { return calls != nullptr; }
};

/// Turns chords into arcs, both in the solver's distances.
template <class T>
struct Arcs {
  const GlobeCalls<T>* calls = nullptr;
  T diameter = 0;

  explicit operator bool() const { return calls != nullptr; }

  /// For n squares, in units of `length`.
  void of_squares(T* squares, Index n, T length) const {
    if (calls != nullptr) calls->squared_arcs(squares, n, length / diameter);
  }

  [[nodiscard]] T of_square(T square) const {
    of_squares(&square, 1, 1);
    return std::sqrt(square);
  }
};

}  // namespace lsq::detail::local
