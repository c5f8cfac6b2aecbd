culprit_layer(verdict
  SOURCES baseline.cpp coverage.cpp finding.cpp judge.cpp suppressions.cpp suspect.cpp tests.cpp verification.cpp
  USES capture_format)
