//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// ENTRY copies the entry of the i-th index from AX on, with a load and a store of some sizes. VPGATHERDD
// takes several times as long on the many Intel processors whose microcode guards against Gather Data Sampling.
#define ENTRY(i, LOAD, entrySize, STORE, width) \
	MOVL  (4*i)(SI)(AX*4), R8;    \
	CMPQ  R8, DX;                 \
	JCC   end;                    \
	LOAD  (BX)(R8*entrySize), R8; \
	STORE R8, (width*i)(DI)(AX*width)

// LOOK_UP is a whole loop, which ends at end.
#define LOOK_UP(loop, LOAD, entrySize, STORE, width) \
loop:                                            \
	CMPQ       AX, CX;                       \
	JGE        end;                          \
	PREFETCHT0 const_ahead(SI)(AX*4);        \
	PREFETCHT0 const_ahead(DI)(AX*width);    \
	ENTRY(0, LOAD, entrySize, STORE, width); \
	ENTRY(1, LOAD, entrySize, STORE, width); \
	ENTRY(2, LOAD, entrySize, STORE, width); \
	ENTRY(3, LOAD, entrySize, STORE, width); \
	ENTRY(4, LOAD, entrySize, STORE, width); \
	ENTRY(5, LOAD, entrySize, STORE, width); \
	ENTRY(6, LOAD, entrySize, STORE, width); \
	ENTRY(7, LOAD, entrySize, STORE, width); \
	ADDQ       $8, AX;                       \
	JMP        loop

// func lookUpUnrolled(out, entries []byte, indices []uint32, width int) (done int)
TEXT ·lookUpUnrolled(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ entries_base+24(FP), BX
	MOVQ entries_len+32(FP), DX
	SHRQ $2, DX
	MOVQ indices_base+48(FP), SI
	MOVQ indices_len+56(FP), CX
	ANDQ $-8, CX
	XORL AX, AX
	MOVQ width+72(FP), R8
	CMPQ R8, $2
	JLT  one
	JEQ  two
	CMPQ R8, $4
	JEQ  four
	SHRQ $1, DX
	LOOK_UP(eight, MOVQ, 8, MOVQ, 8)
	LOOK_UP(four, MOVL, 4, MOVL, 4)
	LOOK_UP(two, MOVL, 4, MOVW, 2)
	LOOK_UP(one, MOVL, 4, MOVB, 1)

end:
	MOVQ AX, done+80(FP)
	RET

// func spreadAVX2(slots []uint32, present []byte, count int) (left, values int)
TEXT ·spreadAVX2(SB), NOSPLIT, $0-72
	MOVQ slots_base+0(FP), DI
	MOVQ slots_len+8(FP), AX
	MOVQ present_base+24(FP), SI
	ADDQ present_len+32(FP), SI
	MOVQ count+48(FP), CX
	LEAQ ·sources(SB), R8

eight:
	CMPQ      CX, $8 // With fewer values the load would start before the first.
	JLT       end
	CMPQ      AX, CX // With no null left, the values are in place.
	JLE       end
	DECQ      SI
	MOVBLZX   (SI), BX
	VPMOVSXBD (R8)(BX*8), Y1
	VPERMD    -32(DI)(CX*4), Y1, Y0
	VPSRAD    $31, Y1, Y1
	VPANDN    Y0, Y1, Y0
	SUBQ      $8, AX
	VMOVDQU   Y0, (DI)(AX*4)
	POPCNTL   BX, BX
	SUBQ      BX, CX
	JMP       eight

end:
	MOVQ AX, left+56(FP)
	MOVQ CX, values+64(FP)
	VZEROUPPER
	RET

// func addAVX2(out, offsets []uint32, number uint32) (done int)
TEXT ·addAVX2(SB), NOSPLIT, $0-64
	MOVQ         out_base+0(FP), DI
	MOVQ         offsets_base+24(FP), SI
	MOVQ         offsets_len+32(FP), CX
	ANDQ         $-8, CX
	MOVL         number+48(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	XORL         AX, AX

eight:
	CMPQ       AX, CX
	JGE        end
	PREFETCHT0 const_ahead(SI)(AX*4)
	VPADDD     (SI)(AX*4), Y1, Y0
	PREFETCHT0 const_ahead(DI)(AX*4)
	VMOVDQU    Y0, (DI)(AX*4)
	ADDQ       $8, AX
	JMP        eight

end:
	MOVQ AX, done+56(FP)
	VZEROUPPER
	RET
