find_path(BERM_HEADER_dtl dtl/dtl.hpp REQUIRED)
berm_module(policy_support policy_engine policy_model launcher_process launcher_state)
