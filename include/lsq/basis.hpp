// Every basis, `design_matrix` and `smoothness_penalty`.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/basis/any_basis.hpp"
#include "lsq/basis/bspline.hpp"
#include "lsq/basis/chebyshev.hpp"
#include "lsq/basis/concat.hpp"
#include "lsq/basis/concept.hpp"
#include "lsq/basis/factor.hpp"
#include "lsq/basis/fourier.hpp"
#include "lsq/basis/functions.hpp"
#include "lsq/basis/identity.hpp"
#include "lsq/basis/knots.hpp"
#include "lsq/basis/no_intercept.hpp"
#include "lsq/basis/on_columns.hpp"
#include "lsq/basis/polynomial.hpp"
#include "lsq/basis/rbf.hpp"
#include "lsq/basis/smoothness.hpp"
#include "lsq/basis/tensor.hpp"

#include "lsq/detail/pop_macros.inc"
