muster_layer(core PUBLIC muster_model PRIVATE muster_policy)
target_include_directories(muster_core PRIVATE .)
