# SPDX-License-Identifier: GPL-2.0
cmake_minimum_required(VERSION 3.18)
project(fortran-subject C Fortran)

find_package(memoryids CONFIG REQUIRED)
find_package(LAPACK REQUIRED)

add_executable(fortran_subject checks.f90 subject.f90)
target_compile_options(fortran_subject PRIVATE -fopenmp)
target_link_libraries(fortran_subject PRIVATE memoryids::fortran LAPACK::LAPACK numa -fopenmp)

add_subdirectory(../../Documentation/examples examples)
