// RUN: %bare --offload-arch=gfx90a
// Tokens tell that these are neither functions nor parameters.
#define NOATOMIC __attribute__((annotate("enzyme_noatomic")))

struct NOATOMIC Type { int x; };                 // ERROR 1: only applies to functions and pointer parameters, not to a type
typedef NOATOMIC float *Pointer;                 // ERROR 1: not to a type
struct Unused { [[enzyme::noatomic]] float *p; }; // ERROR 27: not to a variable or a field
#if 0
NOATOMIC int skipped;
#endif
