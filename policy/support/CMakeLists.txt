berm_module(deps::sodium deps::utf8proc)
