find_package(rapidcheck REQUIRED)

muster_unit_test(simulation muster_core muster_policy rapidcheck)
