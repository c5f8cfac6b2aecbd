culprit_layer(replay_prove
  SOURCES
    check.cpp control.cpp failed_run.cpp findings.cpp fuzz.cpp host_buffers.cpp investigation.cpp kernel_races.cpp
    local_experiments.cpp measurement.cpp order_search.cpp orders.cpp pairs.cpp passes.cpp plan_store.cpp
    on_purpose.cpp racecheck.cpp replay.cpp sanitize.cpp shrink.cpp signals.cpp strays.cpp thread_races.cpp trespasses.cpp
    chained_launches.cpp locate.cpp unwritten.cpp
  USES diagnose_symbols replay_analysis replay_engine)
