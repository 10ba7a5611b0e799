foreach(suite support double unit conformance cuda command topology guest canary)
  add_subdirectory(${suite})
endforeach()
