// Sets aside the macros of <windows.h> that are ordinary words. Each public header includes this
// before the rest of lsq, and ends with pop_macros.inc.
#pragma push_macro("far")
#pragma push_macro("max")
#pragma push_macro("min")
#pragma push_macro("near")
#pragma push_macro("small")
#undef far
#undef max
#undef min
#undef near
#undef small
