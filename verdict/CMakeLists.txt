culprit_layer(verdict
  SOURCES
    finding.cpp
  USES capture_format)
