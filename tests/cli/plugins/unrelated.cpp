// A library whose author forgot RUNG_PLUGIN.

extern "C" int train() { return 0; }
