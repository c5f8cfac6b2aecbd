culprit_layer(replay_analysis
  SOURCES
    analysis.cpp bounds.cpp data_flow.cpp freed_blocks.cpp host_buffers.cpp lifetimes.cpp pools.cpp races.cpp
    suspects.cpp trespasses.cpp wild_pointers.cpp
  USES replay_model)
