/* Builds protoc-c's output with the flags of each lane. */
/* NOLINTNEXTLINE(bugprone-suspicious-include): the file is generated, and is compiled nowhere else. */
#include "cri.pb-c.c"
