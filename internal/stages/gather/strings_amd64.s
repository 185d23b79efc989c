//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// STRING copies the string of DX bytes at R10 to DI, and moves DI past it. It moves R12 bytes whatever
// the length, and then the rest of a longer string. It jumps to end if the string would end after R9,
// or its copy after R8: those are stretchSize bytes before the ends of their buffers.
// It overwrites R13 and R14, and its function must also have LONGER.
#define STRING \
	LEAQ       (R10)(DX*1), R13;        \
	CMPQ       R13, R9;                 \
	JGT        end;                     \
	LEAQ       (DI)(DX*1), R14;         \
	CMPQ       R14, R8;                 \
	JGT        end;                     \
	PREFETCHT0 const_ahead(DI);         \
	VMOVDQU    (R10), X0;               \
	VMOVDQU    X0, (DI);                \
	CMPQ       R12, $const_shortReach;  \
	JEQ        reached;                 \
	VMOVDQU    16(R10), Y0;             \
	VMOVDQU    Y0, 16(DI);              \
	CMPQ       R12, $const_middleReach; \
	JEQ        reached;                 \
	PREFETCHT0 const_ahead+64(DI);      \
	VMOVDQU    48(R10), Y0;             \
	VMOVDQU    80(R10), X1;             \
	VMOVDQU    Y0, 48(DI);              \
	VMOVDQU    X1, 80(DI);              \
reached:                                    \
	CMPQ       DX, R12;                 \
	JHI        longer;                  \
copied:                                     \
	MOVQ       R14, DI

// LONGER is the part of STRING that copies the rest of a longer string. It lies outside the usual loop.
#define LONGER \
longer:                                     \
	MOVQ       R12, R13;                \
more:                                       \
	PREFETCHT0 const_ahead(R10)(R13*1); \
	PREFETCHT0 const_ahead(DI)(R13*1);  \
	VMOVDQU    (R10)(R13*1), Y0;        \
	VMOVDQU    32(R10)(R13*1), Y1;      \
	VMOVDQU    Y0, (DI)(R13*1);         \
	VMOVDQU    Y1, 32(DI)(R13*1);       \
	ADDQ       $64, R13;                \
	CMPQ       R13, DX;                 \
	JCS        more;                    \
	JMP        copied

// func copyInOrderAVX2(out, data []byte, offsets []uint32, gap, reach uint) (values int, bytes uint)
TEXT ·copyInOrderAVX2(SB), NOSPLIT, $0-104
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	LEAQ -const_stretchSize(DI)(R8*1), R8
	MOVQ data_base+24(FP), R10
	MOVQ data_len+32(FP), R9
	LEAQ -const_stretchSize(R10)(R9*1), R9
	MOVQ offsets_base+48(FP), SI
	MOVQ offsets_len+56(FP), CX
	DECQ CX
	MOVQ gap+72(FP), R11
	MOVQ reach+80(FP), R12
	XORL AX, AX
	JMP  test

string:
	MOVL       4(SI)(AX*4), DX
	SUBL       (SI)(AX*4), DX
	PREFETCHT0 const_ahead(R10)
	PREFETCHT0 const_ahead+64(R10)
	STRING
	ADDQ       R11, DX
	ADDQ       DX, R10
	INCQ       AX

test:
	CMPQ AX, CX
	JLT  string

end:
	MOVQ AX, values+88(FP)
	SUBQ out_base+0(FP), DI
	MOVQ DI, bytes+96(FP)
	VZEROUPPER
	RET

	LONGER

// func copyIndexedAVX2(out, data []byte, offsets, indices []uint32, base uint32, gap, reach uint) (values int, bytes uint)
TEXT ·copyIndexedAVX2(SB), NOSPLIT, $0-136
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	LEAQ -const_stretchSize(DI)(R8*1), R8
	MOVQ data_base+24(FP), R11
	MOVQ data_len+32(FP), R9
	LEAQ -const_stretchSize(R11)(R9*1), R9
	MOVQ offsets_base+48(FP), BX
	MOVQ indices_base+72(FP), SI
	MOVQ indices_len+80(FP), CX
	MOVQ reach+112(FP), R12
	XORL AX, AX
	JMP  test

string:
	MOVL  (SI)(AX*4), R13
	INCQ  R13
	CMPQ  R13, offsets_len+56(FP)
	JCC   end
	MOVL  (BX)(R13*4), DX
	MOVL  -4(BX)(R13*4), R10
	SUBL  R10, DX
	SUBL  base+96(FP), R10
	IMULQ gap+104(FP), R13
	ADDQ  R11, R10
	ADDQ  R13, R10
	STRING
	INCQ  AX

test:
	CMPQ AX, CX
	JLT  string

end:
	MOVQ AX, values+120(FP)
	SUBQ out_base+0(FP), DI
	MOVQ DI, bytes+128(FP)
	VZEROUPPER
	RET

	LONGER
