target_sources(page_page_test PRIVATE unit/picture/command.c)
add_dependencies(page_page_test ulpscope)
