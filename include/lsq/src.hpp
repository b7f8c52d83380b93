// The solvers for double, compiled once. A program that defines LSQ_COMPILED includes this in one
// file, before any other header of lsq. CMake's target lsq::compiled does both.
#pragma once

#if defined(LSQ_ENTRY_POINT)
#error "include <lsq/src.hpp> before any other header of lsq"
#endif

#define LSQ_SOURCE
#include "lsq/lsq.hpp"
