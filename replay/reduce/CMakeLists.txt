culprit_layer(replay_reduce
  SOURCES excerpt.cpp export_program.cpp export_support.cpp slice.cpp
  USES replay_analysis replay_engine)
