//go:build !purego

#include "textflag.h"

// func copyLinesAVX2(dst, src []byte)
TEXT ·copyLinesAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
	XORL AX, AX

line:
	PREFETCHT0 2048(SI)(AX*1)
	PREFETCHT0 2048(DI)(AX*1)
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    32(SI)(AX*1), Y1
	VMOVDQU    Y0, (DI)(AX*1)
	VMOVDQU    Y1, 32(DI)(AX*1)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JCS        line
	VZEROUPPER
	RET
