# The engine runs inside hooks: no heap, no locks, nothing from libstdc++.
berm_module()
target_compile_options(policy_engine PRIVATE -fno-exceptions -fno-rtti -fasynchronous-unwind-tables)
# The shim takes only the objects that it calls.
set_target_properties(policy_engine PROPERTIES UNITY_BUILD OFF)
