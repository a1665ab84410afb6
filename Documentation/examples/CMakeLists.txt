# SPDX-License-Identifier: MIT
# Builds two of the examples against an installed memoryids.
cmake_minimum_required(VERSION 3.18)
project(memoryids-examples C Fortran)

find_package(memoryids 0.2 CONFIG REQUIRED COMPONENTS fortran)
find_package(LAPACK REQUIRED)

add_executable(conjugate-gradient conjugate-gradient.c)
target_link_libraries(conjugate-gradient PRIVATE memoryids::memoryids m)

add_executable(dense-solve dense-solve.f90)
target_link_libraries(dense-solve PRIVATE memoryids::fortran LAPACK::LAPACK)
