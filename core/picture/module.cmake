pkg_check_modules(libisal REQUIRED IMPORTED_TARGET libisal)
target_link_libraries(picture PRIVATE PkgConfig::libisal)

# Farm nodes have no fonts, so ours are built in.
find_path(ULPSCOPE_FONT_DIR DejaVuSans.ttf REQUIRED
          PATHS /usr/share/fonts /usr/local/share/fonts
          PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts TTF)
ulpscope_embed(picture picture_regular_font ${ULPSCOPE_FONT_DIR}/DejaVuSans.ttf)
ulpscope_embed(picture picture_bold_font ${ULPSCOPE_FONT_DIR}/DejaVuSans-Bold.ttf)
