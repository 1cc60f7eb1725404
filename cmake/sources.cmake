# The pinned sources of each dependency, for a system that lacks it. weft_fetch_NAME defines the target NAME. Git checks
# every file against the commit's hash. FETCHCONTENT_SOURCE_DIR_<NAME> names a folder to use in place of a download.
include(FetchContent)

# Sets `source` to the folder, and runs none of its build files.
function(weft_download name repository commit)
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${commit} GIT_SUBMODULES ""
                       SOURCE_SUBDIR no-such-folder)
  FetchContent_MakeAvailable(${name})
  string(TOLOWER ${name} lower)
  set(source ${${lower}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(weft_add_headers name)
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE ${ARGN})
endfunction()

function(weft_add_c_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INCLUDES;SOURCES")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(${name} SYSTEM PUBLIC ${arg_INCLUDES})
  target_compile_options(${name} PRIVATE -w)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
endfunction()

# Runs the build files in `source`, with the options that the caller has set.
function(weft_add_project name)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_UNITY_BUILD OFF)
  set(BUILD_SHARED_LIBS OFF)
  add_subdirectory(${source} ${PROJECT_BINARY_DIR}/_deps/${name}-build EXCLUDE_FROM_ALL)
  set_property(GLOBAL PROPERTY weft_source_of_${name} ${source})
endfunction()

function(weft_fetch_pthreadpool)
  weft_download(fxdiv Maratyszcza/FXdiv b408327ac2a15ec3e43352421954f5b1967701d1)
  set(FXDIV_SOURCE_DIR ${source})
  weft_download(pthreadpool Maratyszcza/pthreadpool 560c60d342a76076f0557a3946924c6478470044)
  weft_add_project(pthreadpool)
endfunction()

function(weft_fetch_cpuinfo)
  weft_download(cpuinfo pytorch/cpuinfo 39ea79a3c132f4e678695c579ea9353d2bd29968)
  foreach(part TOOLS UNIT_TESTS MOCK_TESTS BENCHMARKS PKG_CONFIG)
    set(CPUINFO_BUILD_${part} OFF)
  endforeach()
  set(CPUINFO_LOG_LEVEL none CACHE STRING "What cpuinfo writes to standard error")
  weft_add_project(cpuinfo)
endfunction()

function(weft_fetch_fp16)
  weft_download(fp16 Maratyszcza/FP16 4dfe081cf6bcd15db339cf2680b9281b8451eeb3)
  weft_add_headers(fp16 ${source}/include)
endfunction()

function(weft_fetch_xxhash)
  weft_download(xxhash Cyan4973/xxHash 35b0373c697b5f160d3db26b1cbb45a0d5ba788c) # 0.8.1
  weft_add_headers(xxhash ${source})
endfunction()

# Generated code suits only the headers of its compiler's version, so that is built too. A cross build cannot run it,
# and takes the build machine's.
function(weft_fetch_flatbuffers)
  weft_download(flatbuffers google/flatbuffers 06c5c7ed0bd987a918cf88caafb094f22cdd1721) # 2.0.8
  weft_add_headers(flatbuffers ${source}/include)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  foreach(part BUILD_TESTS BUILD_FLATLIB BUILD_FLATHASH INSTALL)
    set(FLATBUFFERS_${part} OFF)
  endforeach()
  weft_add_project(flatbuffers)
  target_compile_options(flatc PRIVATE -w)
endfunction()

function(weft_fetch_protozero)
  weft_download(protozero mapbox/protozero f379578a3f7c8162aac0ac31c2696de09a5b5f93) # 1.7.1
  weft_add_headers(protozero ${source}/include)
endfunction()

function(weft_fetch_CLI11)
  weft_download(CLI11 CLIUtils/CLI11 70f8072f9dd2292fd0b9f9e5f58e279f60483ed3) # 2.1.2
  weft_add_headers(CLI11 ${source}/include)
endfunction()

function(weft_fetch_nlohmann_json)
  weft_download(nlohmann_json nlohmann/json bc889afb4c5bf1c0d8ee29ef35eaaf4c8bef8a5d) # 3.11.2
  weft_add_headers(nlohmann_json ${source}/include)
endfunction()

function(weft_fetch_stb)
  weft_download(stb nothings/stb 5c205738c191bcb0abc65c4febfa9bd25ff35234)
  # As systems lay it out.
  set(folder ${PROJECT_BINARY_DIR}/_deps/stb-build)
  file(COPY ${source}/stb_image.h ${source}/deprecated/stb_image_resize.h DESTINATION ${folder}/stb)
  file(CONFIGURE OUTPUT ${folder}/stb_image.c CONTENT "#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n")
  weft_add_c_library(stb SOURCES ${folder}/stb_image.c INCLUDES ${folder})
endfunction()

function(weft_fetch_utf8proc)
  weft_download(utf8proc JuliaStrings/utf8proc 34db3f7954e9298e89f42641ac78e0450f80a70d) # 2.9.0
  weft_add_c_library(utf8proc SOURCES ${source}/utf8proc.c INCLUDES ${source})
  target_compile_definitions(utf8proc PUBLIC UTF8PROC_STATIC)
endfunction()

function(weft_fetch_minizip)
  weft_download(zlib madler/zlib 51b7f2abdade71cd9bb0e7a373ef2610ec6f9daf) # 1.3.1
  set(files adler32 crc32 deflate inffast inflate inftrees trees zutil contrib/minizip/ioapi contrib/minizip/unzip
            contrib/minizip/zip)
  list(TRANSFORM files REPLACE ".+" "${source}/\\0.c")
  weft_add_c_library(minizip SOURCES ${files} INCLUDES ${source} ${source}/contrib)
  target_compile_definitions(minizip PRIVATE $<$<BOOL:${ANDROID}>:IOAPI_NO_64>)
endfunction()

# Its own build needs Autotools, which would write these two headers.
function(weft_fetch_exif)
  weft_download(exif libexif/libexif e99f14785ef02ee249bccbad8a97595eadbab810) # 0.6.25
  set(configured ${PROJECT_BINARY_DIR}/_deps/exif-build)
  file(CONFIGURE OUTPUT ${configured}/private/config.h CONTENT "#define GETTEXT_PACKAGE \"libexif\"\n")
  file(CONFIGURE OUTPUT ${configured}/libexif/_stdint.h CONTENT "#include <stdint.h>\n")
  file(GLOB_RECURSE files ${source}/libexif/*.c)
  weft_add_c_library(exif SOURCES ${files} INCLUDES ${source} ${configured})
  target_include_directories(exif PRIVATE ${configured}/private)
endfunction()

function(weft_fetch_googletest)
  weft_download(googletest google/googletest 6910c9d9165801d8827d628cb72eb7ea9dd538c5) # 1.16.0
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  weft_add_project(googletest)
endfunction()
