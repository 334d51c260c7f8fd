# Compiles files into TARGET. It defines `std::span<const hw::EmbeddedFile> hw::FUNCTION()`, whose
# paths are relative to ROOT. The caller declares that function.
function(headwater_embed target function root)
  set(output "${CMAKE_BINARY_DIR}/generated/${function}.cpp")
  add_custom_command(OUTPUT "${output}" DEPENDS ${ARGN} "${CMAKE_SOURCE_DIR}/scripts/embed.py"
    COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/embed.py" "${output}" ${function} "${root}" ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
