// A library that hooks nothing: what LD_PRELOAD alone costs each process.
int berm_empty(void) { return 0; }
