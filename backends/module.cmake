ulpscope_embed(backends cuda_half_source ${CMAKE_CURRENT_LIST_DIR}/cuda/half.cuh)
include(${CMAKE_CURRENT_LIST_DIR}/glsl/module.cmake)
