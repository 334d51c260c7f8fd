# What script models are run with, in lib/headwater/languages: the supervisor, Bash's launcher, and the bundled runner
# of TypeScript. Program.cmake includes this.

set(languages "${resources}/languages")
set(runner "${CMAKE_SOURCE_DIR}/src/run/languages/typescript/runner")

add_executable(supervisor src/run/languages/supervisor/main.cpp)
target_compile_options(supervisor PRIVATE ${HEADWATER_WARNINGS})
set_target_properties(supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${languages}")

configure_file(src/run/languages/bash/launch.sh "${languages}/launch.sh" COPYONLY)

file(GLOB runner_sources CONFIGURE_DEPENDS "${runner}/*.json" "${runner}/src/*")
add_custom_command(OUTPUT "${languages}/main.mjs" "${languages}/hooks.mjs" "${languages}/licenses.json"
  DEPENDS ${runner_sources} scripts/build_runner.py
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/build_runner.py" "${runner}" "${languages}"
  COMMENT "Bundling the runner of TypeScript models" VERBATIM)
add_custom_target(typescript_runner DEPENDS "${languages}/main.mjs")

add_dependencies(headwater supervisor typescript_runner)
install(DIRECTORY "${languages}" DESTINATION "${lib}" USE_SOURCE_PERMISSIONS PATTERN licenses.json EXCLUDE)
