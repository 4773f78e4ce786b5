find_package(rapidcheck REQUIRED)

muster_unit_test(simulation muster_views muster_policy rapidcheck)
