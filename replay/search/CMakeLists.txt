culprit_layer(replay_search
  SOURCES
    check.cpp control.cpp fuzz.cpp investigation.cpp measurement.cpp order_search.cpp pairs.cpp
    plan_store.cpp replay.cpp sanitize.cpp shrink.cpp suspect_text.cpp symptom.cpp
    prove/host_buffers.cpp prove/kernel_races.cpp prove/orders.cpp prove/strays.cpp prove/unwritten.cpp
  USES replay_analysis replay_engine)
