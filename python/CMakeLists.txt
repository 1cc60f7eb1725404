# The package weft_inference. pip builds it through pyproject.toml. In an ordinary build, the target weft_python lays it
# out in this binary folder, for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

weft_sources(sources binding/*.cc)
nanobind_add_module(weft_python NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
weft_configure(weft_python)
target_include_directories(weft_python PRIVATE .)
target_link_libraries(weft_python PRIVATE weft_client Python::NumPy)
# The process may hold another Weft, in a plug-in.
target_link_options(weft_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${CMAKE_CURRENT_BINARY_DIR}/weft_inference)
set_target_properties(weft_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

set(companions weft_program weft_litert)
if(TARGET weft_ort)
  list(APPEND companions weft_ort)
endif()

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB files CONFIGURE_DEPENDS weft_inference/*.*)
  foreach(file ${files} ${PROJECT_BINARY_DIR}/weft ${PROJECT_BINARY_DIR}/libweft_litert.so
               ${PROJECT_BINARY_DIR}/libweft_ort.so)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
  return()
endif()

# A wheel brings every library that is not part of any Linux system.
set_target_properties(weft_python ${companions} PROPERTIES INSTALL_RPATH $ORIGIN/libs)
install(TARGETS weft_python ${companions} RUNTIME_DEPENDENCY_SET libraries DESTINATION weft_inference)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION weft_inference/libs
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
