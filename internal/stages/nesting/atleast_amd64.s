//go:build !purego

#include "textflag.h"

// SIXTEEN lifts 16 levels, so that those that are high enough have their top bits set, and gathers those bits.
#define SIXTEEN(at) \
	MOVOU    at(SI), X1; \
	PADDB    X0, X1;     \
	PMOVMSKB X1, BX;     \
	SHLQ     $at, BX;    \
	ORQ      BX, AX

// func atLeast(levels *[64]uint8, least uint32) uint64
TEXT ·atLeast(SB), NOSPLIT, $0-24
	MOVQ   levels+0(FP), SI
	MOVL   $0x80, AX
	SUBL   least+8(FP), AX
	IMULL  $0x01010101, AX
	MOVD   AX, X0
	PSHUFD $0, X0, X0
	XORL   AX, AX
	SIXTEEN(0)
	SIXTEEN(16)
	SIXTEEN(32)
	SIXTEEN(48)
	MOVQ   AX, ret+16(FP)
	RET
