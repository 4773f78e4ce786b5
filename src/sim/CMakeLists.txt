muster_layer(sim PUBLIC muster_core)
