# The compiler settings of every target in this project. They are private, so they reach no user's target.
function(weft_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20 c_std_99)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  if(NOT PROJECT_IS_TOP_LEVEL)
    # An enclosing project may ask for fast maths, which would change results, or name no build type.
    target_compile_options(${target} PRIVATE -fno-fast-math $<$<CONFIG:>:-O3>)
  endif()
  if(CMAKE_UNITY_BUILD)
    # GCC takes the sources of a batch for headers, where this warning would be right.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
    # At -O3, GCC 12 sees an overlap that is not there wherever a literal is added to the front of a string.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  endif()
  # Results must not depend on where the compiler chooses to fuse a multiply and an add. Leaving a field out of an
  # initialiser is how the API asks for its default.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()

# Makes a shared build of the library export the names that start with `prefix`, and no others. Hidden visibility
# alone would leave the standard library's template instances.
function(weft_export_only target prefix)
  # A minor release may lengthen the public structs.
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(BUILD_SHARED_LIBS)
    set(script ${PROJECT_BINARY_DIR}/${target}.exports)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${prefix}*; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--no-undefined)
  endif()
endfunction()

# Sets `variable` to the C and C++ files that match the patterns.
function(weft_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
