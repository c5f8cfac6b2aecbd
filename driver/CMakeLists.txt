culprit_layer(driver SOURCES driver.cpp nvml.cpp USES capture_format cuda_headers)
target_link_libraries(driver PRIVATE ${CMAKE_DL_LIBS})
