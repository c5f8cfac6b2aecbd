add_executable(list_driver_calls list_driver_calls.cpp)
target_link_libraries(list_driver_calls PRIVATE interpose)

set(list_calls $<TARGET_FILE:list_driver_calls> ${cupti_headers}/cupti_driver_cbid.h)
set(page ${PROJECT_SOURCE_DIR}/docs/driver-calls.md)
add_custom_target(driver_calls_page COMMAND ${list_calls} > ${page})
add_test(NAME driver_calls.every_call_in_the_headers_is_classed COMMAND ${list_calls})
add_test(NAME driver_calls.the_page_is_current COMMAND sh -c "\"$0\" \"$1\" | diff - \"$2\"" ${list_calls} ${page})
