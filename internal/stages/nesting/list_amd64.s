//go:build !purego

#include "textflag.h"

// func listBlockAVX2(out, indices *[block]uint32, first uint32, kept uint64)
TEXT ·listBlockAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ indices+8(FP), SI
	MOVL first+16(FP), R9
	MOVQ kept+24(FP), AX
	LEAQ ·setBits(SB), R8
	XORL CX, CX

eight:
	MOVBLZX   AX, BX
	VPMOVZXBD (R8)(BX*8), Y0
	TESTQ     SI, SI
	JEQ       numbers
	VPERMD    (SI)(CX*4), Y0, Y0

listed:
	VMOVDQU Y0, (DI)
	POPCNTL BX, BX
	LEAQ    (DI)(BX*4), DI
	SHRQ    $8, AX
	ADDL    $8, CX
	CMPL    CX, $64
	JLT     eight
	VZEROUPPER
	RET

numbers:
	LEAL         (R9)(CX*1), DX
	VMOVD        DX, X1
	VPBROADCASTD X1, Y1
	VPADDD       Y1, Y0, Y0
	JMP          listed
