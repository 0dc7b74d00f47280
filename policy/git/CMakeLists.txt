# libsodium has no SHA-1, which names most repositories' objects.
berm_library(deps::nettle nettle)
berm_module(policy_support deps::nettle)
