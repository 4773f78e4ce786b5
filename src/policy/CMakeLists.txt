muster_layer(policy PUBLIC muster_cache)
target_include_directories(muster_policy PRIVATE .)
