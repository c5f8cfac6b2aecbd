set_target_properties(culprit PROPERTIES INSTALL_RPATH $ORIGIN/../lib/culprit)
set_target_properties(culprit_recorder culprit_reporter PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS culprit RUNTIME_DEPENDENCY_SET bundled DESTINATION bin)
install(TARGETS culprit_shim DESTINATION lib)
install(TARGETS culprit_recorder culprit_reporter culprit_worker RUNTIME_DEPENDENCY_SET bundled
  DESTINATION lib/culprit)

# libunwind, libdw and what they need travel with culprit; glibc is the machine's.
install(RUNTIME_DEPENDENCY_SET bundled DESTINATION lib/culprit
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
