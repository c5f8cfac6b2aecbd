culprit_layer(replay_analysis
  SOURCES analysis.cpp data_flow.cpp host_buffers.cpp lifetimes.cpp pools.cpp races.cpp suspects.cpp tensors.cpp wild_pointers.cpp
  USES replay_model)
