culprit_layer(faults SOURCES fault_kernels.cpp matcher.cpp rule.cpp spelling.cpp USES driver)
