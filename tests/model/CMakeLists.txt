# Without Criterion, under which ThreadSanitizer does not start.
add_library(ferry_model_objects OBJECT
  copies.c failures.c handles.c kernels.c leases.c machine.c main.c operands.c program.c
  recordings.c report.c shadow.c step.c store.c traffic.c wrapped.c ../support/kernel_code.c)
target_include_directories(ferry_model_objects PRIVATE
  "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/include")
add_executable(ferry-test-model)
target_link_libraries(ferry-test-model PRIVATE ferry_model_objects ferry Threads::Threads)

ferry_test_on_every_backend(ferry-test-model environment)
list(APPEND environment FERRY_DOUBLE_GPUS=3 FERRY_DOUBLE_PEERS=0-1)

set(operations 200000)
if(FERRY_SANITIZE MATCHES thread)
  set(operations 16000)
elseif(FERRY_SANITIZE)
  set(operations 40000)
endif()

add_test(NAME model COMMAND ferry-test-model --operations ${operations})
set_tests_properties(model PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200)

# The programs are correct, so whatever FERRY_CHECK finds in them is a false alarm.
add_test(NAME model-checked COMMAND ferry-test-model --operations 8000)
set_tests_properties(model-checked PROPERTIES ENVIRONMENT "${environment};FERRY_CHECK=1" TIMEOUT 600
                     LABELS long)
