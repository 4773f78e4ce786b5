muster_unit_test(sim muster_sim)
