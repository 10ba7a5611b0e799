foreach(suite support double unit conformance cuda command canary)
  add_subdirectory(${suite})
endforeach()
