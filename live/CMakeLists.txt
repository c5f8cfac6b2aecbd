culprit_layer(live
  SOURCES
    campaign.cpp delays.cpp evidence.cpp process_tree.cpp recording.cpp recovery.cpp second_opinion.cpp
    shaker.cpp subprocess.cpp
    earlier_trace.cpp lookout.cpp test_runners.cpp trace_list.cpp
  USES diagnose_symbols interpose_settings replay_model)
