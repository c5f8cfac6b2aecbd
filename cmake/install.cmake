install(TARGETS culprit RUNTIME_DEPENDENCY_SET bundled DESTINATION bin)
install(TARGETS culprit_shim DESTINATION lib)
install(TARGETS culprit_recorder culprit_reporter culprit_worker RUNTIME_DEPENDENCY_SET bundled
  DESTINATION lib/culprit)

# libunwind, libdw and what they need travel with culprit; glibc is the machine's.
install(RUNTIME_DEPENDENCY_SET bundled DESTINATION lib/culprit
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")

# The conda compiler writes its own folder into everything that it links.
find_program(patchelf patchelf REQUIRED)
function(culprit_patch_installed file)
  list(JOIN ARGN "]] [[" options)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${patchelf}]] [[${options}]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\")")
endfunction()
culprit_patch_installed(bin/culprit --force-rpath --set-rpath $ORIGIN/../lib/culprit)
culprit_patch_installed(lib/culprit/libculprit_recorder.so --force-rpath --set-rpath $ORIGIN)
culprit_patch_installed(lib/culprit/culprit-reporter --force-rpath --set-rpath $ORIGIN)
culprit_patch_installed(lib/culprit/culprit-worker --remove-rpath)
culprit_patch_installed(lib/libculprit.so --remove-rpath)

install(PROGRAMS tools/surefire/java DESTINATION share/culprit/surefire/bin)
install(FILES CHANGELOG.md LICENSE NOTICE.md README.md DESTINATION share/doc/culprit)
install(DIRECTORY docs licenses DESTINATION share/doc/culprit)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME culprit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
