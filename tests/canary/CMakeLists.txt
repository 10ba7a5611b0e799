# No test of Ferry: CI runs it to see that the sanitizers can fail a test.
add_executable(ferry-leak-canary leak.c)
target_link_libraries(ferry-leak-canary PRIVATE ferry_static PkgConfig::CRITERION)

add_executable(ferry-race-canary race.c)
target_link_libraries(ferry-race-canary PRIVATE Threads::Threads)
