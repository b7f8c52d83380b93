// All of lsq but <lsq/mpi.hpp>, which needs MPI.
#pragma once

#include "lsq/any_fit.hpp"
#include "lsq/basis.hpp"
#include "lsq/constraints.hpp"
#include "lsq/loess.hpp"
#include "lsq/lwr.hpp"
#include "lsq/many.hpp"
#include "lsq/ols.hpp"
#include "lsq/prepare.hpp"
#include "lsq/reml.hpp"
#include "lsq/robust.hpp"
#include "lsq/save.hpp"
#include "lsq/to_c.hpp"
