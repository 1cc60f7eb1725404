if(MSVC AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "Weft's kernels need the vector types of GCC or Clang. Build it with clang-cl, whose libraries MSVC links.")
elseif(MSVC)
  set(gnu /clang:) # Goes before each option that clang-cl lacks, or takes for another.
endif()
if(BUILD_SHARED_LIBS AND NOT CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  message(FATAL_ERROR "Weft's libraries are static on ${CMAKE_SYSTEM_NAME}. Set BUILD_SHARED_LIBS to OFF for it.")
endif()

# The compiler settings of every target in this project. They are private, so they reach no user's target.
function(weft_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20 c_std_99)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  if(NOT PROJECT_IS_TOP_LEVEL)
    # An enclosing project may ask for fast maths, which would change results, or name no build type.
    target_compile_options(${target} PRIVATE ${gnu}-fno-fast-math $<$<CONFIG:>:${gnu}-O3>)
  endif()
  if(CMAKE_UNITY_BUILD)
    # GCC takes the sources of a batch for headers, where this warning would be right.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
    # At -O3, GCC 12 sees an overlap that is not there wherever a literal is added to the front of a string.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
    # It warns of the insides of GCC 12's stable_sort, and of each loop that it chooses not to unroll.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations -Wno-pass-failed)
  endif()
  # Results must not depend on where the compiler chooses to fuse a multiply and an add. Leaving a field out of an
  # initialiser is how the API asks for its default.
  target_compile_options(${target} PRIVATE ${gnu}-ffp-contract=off ${gnu}-Wall -Wextra -Wno-missing-field-initializers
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

# Makes a plug-in export only the names that its file exports.map lists.
function(weft_export_listed target map)
  file(READ ${map} text)
  string(REGEX REPLACE "^.*global:(.*)local:.*$" "\\1" text "${text}")
  string(REGEX MATCHALL "[A-Za-z_0-9]+" names "${text}")
  if(APPLE)
    list(TRANSFORM names PREPEND LINKER:-exported_symbol,_)
    target_link_options(${target} PRIVATE ${names})
  elseif(WIN32)
    list(JOIN names "\n" lines)
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${target}.def CONTENT "EXPORTS\n${lines}\n")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
  else()
    target_link_options(${target} PRIVATE LINKER:--version-script=${map})
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

# Sets `variable` to the C and C++ files that match the patterns.
function(weft_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
