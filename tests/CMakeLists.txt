foreach(suite support double unit conformance model faults opencl cuda command topology guest canary fuzz manual)
  add_subdirectory(${suite})
endforeach()
