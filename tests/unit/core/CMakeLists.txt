muster_unit_test(core muster_views)
