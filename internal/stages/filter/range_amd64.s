//go:build !purego

#include "textflag.h"

// AVX2 compares only signed integers. So the sign of both sides of value-low > last is flipped.

// func wordInRangeAVX2(values []byte, low, last uint64) uint32
TEXT ·wordInRangeAVX2(SB), NOSPLIT, $0-44
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	MOVQ low+24(FP), R8
	MOVQ last+32(FP), R9
	XORL AX, AX // the values above the range, last first
	CMPQ CX, $128
	JEQ  narrow

	BTCQ         $63, R8
	BTCQ         $63, R9
	VMOVQ        R8, X1
	VMOVQ        R9, X2
	VPBROADCASTQ X1, Y1
	VPBROADCASTQ X2, Y2

four:
	VMOVDQU   -32(SI)(CX*1), Y0
	VPSUBQ    Y1, Y0, Y0
	VPCMPGTQ  Y2, Y0, Y0
	VMOVMSKPD Y0, BX
	SHLL      $4, AX
	ORL       BX, AX
	SUBQ      $32, CX
	JGT       four
	JMP       end

narrow:
	BTCL         $31, R8
	BTCL         $31, R9
	VMOVD        R8, X1
	VMOVD        R9, X2
	VPBROADCASTD X1, Y1
	VPBROADCASTD X2, Y2

eight:
	VMOVDQU   -32(SI)(CX*1), Y0
	VPSUBD    Y1, Y0, Y0
	VPCMPGTD  Y2, Y0, Y0
	VMOVMSKPS Y0, BX
	SHLL      $8, AX
	ORL       BX, AX
	SUBQ      $32, CX
	JGT       eight

end:
	NOTL AX
	MOVL AX, ret+40(FP)
	VZEROUPPER
	RET
