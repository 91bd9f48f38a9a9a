# Only -O3 vectorises the loops over an axis's formula, since they hold structs.
if(NOT ULPSCOPE_SANITIZE)
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/axis.c PROPERTIES COMPILE_OPTIONS -O3)
endif()
