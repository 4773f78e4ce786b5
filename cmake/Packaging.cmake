include(GNUInstallDirs)

install(TARGETS muster)
install(DIRECTORY examples charts manifests DESTINATION ${CMAKE_INSTALL_DATADIR}/muster
        USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Muster project")
set(CPACK_PACKAGE_DESCRIPTION
    "Muster adds all-or-nothing pod groups, queue quotas, exclusive nodes and careful
preemption to the stock kube-scheduler. This package starts no service.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
# The dependencies are read from the binary, so they are right for the release that built it.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For an API server whose certificate is signed by a public authority.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
