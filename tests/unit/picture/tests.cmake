foreach(stem colour picture run ticks words)
  target_sources(picture_${stem}_test PRIVATE unit/plot/mock.c)
endforeach()
add_dependencies(picture_run_test ulpscope)
