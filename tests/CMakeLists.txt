foreach(suite support double unit conformance model cuda command topology guest canary fuzz)
  add_subdirectory(${suite})
endforeach()
