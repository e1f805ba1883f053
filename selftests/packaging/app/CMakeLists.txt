# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.13)
project(app C)

find_package(Triga 0.1 REQUIRED)
add_executable(app app.c)
target_link_libraries(app PRIVATE Triga::train Triga::quant)
