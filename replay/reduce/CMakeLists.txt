# Each export gets a copy of this header.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support.cuh)
file(READ support.cuh support)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/export_support.inc CONTENT [[R"text(@support@)text"]] @ONLY)

culprit_layer(replay_reduce SOURCES excerpt.cpp export_program.cpp slice.cpp USES replay_analysis replay_engine)
target_include_directories(replay_reduce SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
