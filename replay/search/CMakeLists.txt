culprit_layer(replay_search
  SOURCES control.cpp excuses.cpp fuzz.cpp plan_store.cpp replay.cpp shrink.cpp symptom.cpp
  USES replay_engine)
