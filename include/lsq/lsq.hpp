// All of lsq but <lsq/mpi.hpp>, which needs MPI.
#pragma once

#include "lsq/any_fit.hpp"
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "lsq/lwr.hpp"
#include "lsq/ols.hpp"
