if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "MUSTER_FUZZ needs libFuzzer: add -DCMAKE_CXX_COMPILER=clang++-19")
endif()
find_package(Boost 1.81 REQUIRED COMPONENTS json)

set(instrument -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
               -D_GLIBCXX_ASSERTIONS -O1 -gline-tables-only)
target_compile_options(muster_model PRIVATE ${instrument})
target_compile_options(muster_codec PRIVATE ${instrument})

add_custom_target(fuzzers)
foreach(name quantity verbs objects snapshot jobs selectors devices)
  add_executable(fuzz_${name} ${name}.cpp)
  target_compile_options(fuzz_${name} PRIVATE ${instrument})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  target_link_libraries(fuzz_${name} PRIVATE muster_codec Boost::json)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
