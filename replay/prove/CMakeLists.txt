culprit_layer(replay_prove
  SOURCES
    check.cpp control.cpp fuzz.cpp host_buffers.cpp investigation.cpp kernel_races.cpp measurement.cpp
    order_search.cpp orders.cpp pairs.cpp plan_store.cpp replay.cpp sanitize.cpp shrink.cpp strays.cpp
    suspect_text.cpp symptom.cpp unwritten.cpp
  USES replay_analysis replay_engine)
