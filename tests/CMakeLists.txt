foreach(suite support double unit conformance model faults opencl cuda command topology guest canary fuzz)
  add_subdirectory(${suite})
endforeach()
