weft_sources(core_sources base/*.cc weights/*.cc operators/*.cc)
# What checks, rewrites and lowers a graph is built for size.
weft_sources(cold_sources subgraph/*.cc)
weft_sources(warm_sources subgraph/runtime/executor.cc subgraph/runtime/runtime.cc subgraph/runtime/runtime_invoke.cc
             subgraph/plan/fp16.cc subgraph/plan/memory_plan.cc subgraph/plan/plan.cc)
# Each of these is empty on other systems. Their headers define macros that must reach no other file.
weft_sources(system_sources base/system/*.cc)
set(weft_system_sources ${system_sources} PARENT_SCOPE)
set_source_files_properties(${system_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
list(REMOVE_ITEM cold_sources ${warm_sources})
add_library(weft_cold OBJECT ${cold_sources})
weft_configure(weft_cold)
target_link_libraries(weft_cold PRIVATE weft::pthreadpool weft::fp16)
target_compile_options(weft_cold PRIVATE $<$<CONFIG:Release>:-Os>)

add_library(weft ${core_sources} ${warm_sources} ukernels/levels.cc $<TARGET_OBJECTS:weft_cold>)
add_library(weft::weft ALIAS weft)
weft_configure(weft)
weft_export_only(weft weft_)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft PUBLIC weft::pthreadpool PRIVATE weft::cpuinfo $<BUILD_INTERFACE:weft::fp16> Threads::Threads)
# Only the kernels gain from -O3; elsewhere it just adds code.
target_compile_options(weft PRIVATE $<$<CONFIG:Release>:-O2>)

include(ukernels/levels.cmake)

get_directory_property(levels BUILDSYSTEM_TARGETS)
list(FILTER levels INCLUDE REGEX "^weft_kernels_")
# Every level's objects, for the check of their symbols.
add_custom_target(weft_kernels)
add_dependencies(weft_kernels ${levels})
# The presets of the build type Check leave the rest unoptimised, since it costs more to compile than to run.
foreach(level ${levels})
  target_compile_options(${level} PRIVATE $<$<CONFIG:Check>:-O1>)
endforeach()
