# The npm package, in the folder `package` of the build. Each configuration adds its two engines to it: one with threads,
# and one for pages that allow none. scripts/build-web runs both configurations.
set(package ${PROJECT_BINARY_DIR}/package)
if(WEFT_RELAXED_SIMD)
  set(level relaxed)
else()
  set(level simd128)
endif()

add_library(weft_web_binding OBJECT binding.cc)
weft_configure(weft_web_binding)
target_link_libraries(weft_web_binding PUBLIC weft_client)
target_compile_options(weft_web_binding PRIVATE -Os)

add_custom_target(weft_web ALL)
foreach(engine ${level} ${level}-threads)
  add_executable(weft_${engine})
  add_dependencies(weft_web weft_${engine})
  target_link_libraries(weft_${engine} PRIVATE weft_web_binding)
  set_target_properties(weft_${engine} PROPERTIES OUTPUT_NAME ${engine} SUFFIX .js RUNTIME_OUTPUT_DIRECTORY ${package}/engines)
  # Without dynamic execution, a page needs no 'unsafe-eval'.
  target_link_options(weft_${engine} PRIVATE -O2 -lembind -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sDYNAMIC_EXECUTION=0
                      -sFILESYSTEM=0 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB)
endforeach()
# A browser starts a worker only between tasks, so they are all started before the model is opened.
target_link_options(weft_${level}-threads PRIVATE -pthread -Wno-pthreads-mem-growth -sPTHREAD_POOL_SIZE=Module.workers
                    -sDEFAULT_PTHREAD_STACK_SIZE=1MB -sEXPORTED_RUNTIME_METHODS=PThread)

file(MAKE_DIRECTORY ${package}/page)
file(GLOB files CONFIGURE_DEPENDS package/*.js package/*.ts)
foreach(file ${files} ${PROJECT_SOURCE_DIR}/LICENSE)
  configure_file(${file} ${package}/ COPYONLY)
endforeach()
configure_file(package/package.json.in ${package}/package.json @ONLY)
file(GLOB files CONFIGURE_DEPENDS page/*)
foreach(file ${files})
  configure_file(${file} ${package}/page/ COPYONLY)
endforeach()
