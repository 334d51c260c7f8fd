# zlib unpacks .gz files; with minizip and Expat it reads workbooks.
headwater_dependency(zlib HEADER zlib.h LIBRARY z GIT madler/zlib TAG v1.3.1 INCLUDE . SOURCES *.c)
headwater_dependency(minizip HEADER minizip/unzip.h LIBRARY minizip GIT madler/zlib TAG v1.3.1 INCLUDE contrib
                     SOURCES contrib/minizip/unzip.c contrib/minizip/ioapi.c)
headwater_dependency(expat HEADER expat.h LIBRARY expat GIT libexpat/libexpat TAG R_2_7_1 INCLUDE expat/lib
                     SOURCES expat/lib/xmlparse.c expat/lib/xmlrole.c expat/lib/xmltok.c)
target_link_libraries(dep_minizip INTERFACE dep::zlib)

if(TARGET dep_zlib_code)
  target_compile_definitions(dep_zlib_code PRIVATE HAVE_UNISTD_H)
endif()
if(TARGET dep_minizip_code)
  target_link_libraries(dep_minizip_code PRIVATE dep::zlib)
endif()
if(TARGET dep_expat_code)
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/expat/expat_config.h" CONTENT "")
  target_include_directories(dep_expat_code PRIVATE "${CMAKE_BINARY_DIR}/expat")
  target_compile_definitions(dep_expat_code PRIVATE BYTEORDER=1234 XML_GE=0 XML_CONTEXT_BYTES=1024 XML_DEV_URANDOM)
endif()

target_link_libraries(hw_connect PRIVATE dep::cereal dep::simdjson dep::minizip dep::expat dep::zlib)
