# One test program, build/test_FOLDER, for each folder of tests/unit/. It links the layer of the same name.

enable_testing()
find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_SOURCE_DIR}/tests/unit" tests/unit/*)
foreach(layer IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS "tests/unit/${layer}/*.cpp")
  if(NOT sources)
    continue()
  endif()
  headwater_units(units test_${layer} tests/unit ${sources})
  add_executable(test_${layer} ${units})
  target_include_directories(test_${layer} PRIVATE tests/unit)
  # Optimizing GoogleTest's macros triples the time to compile them.
  target_compile_options(test_${layer} PRIVATE -O0)
  target_link_libraries(test_${layer} PRIVATE hw_${layer} GTest::gmock GTest::gtest_main "${RAPIDCHECK}")
  add_test(NAME ${layer} COMMAND test_${layer} --gtest_brief=1 WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}")
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
