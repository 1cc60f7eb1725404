# Cross-compiles with Debian's toolchain for `triple`, and runs the tests under QEMU. .ci/stages.sh unpacks the
# libraries into build-sysroot; headers and tools are the same for every processor, so they are the machine's own.
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${triple})
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_CXX_COMPILER ${triple}-g++)
get_filename_component(sysroot ${CMAKE_CURRENT_LIST_DIR}/../build-sysroot ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH ${sysroot})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
# So that the linker and the loader also find there what those libraries need.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${sysroot}/usr/lib/${triple},--disable-new-dtags")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${triple})
