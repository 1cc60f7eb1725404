# The compiler settings of every target in this project. They are private, so they reach no user's target.
function(weft_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20 c_std_99)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  # Results must not depend on where the compiler chooses to fuse a multiply and an add. Leaving a field out of an
  # initialiser is how the API asks for its default.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()

# Sets `variable` to the C and C++ files that match the patterns.
function(weft_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
