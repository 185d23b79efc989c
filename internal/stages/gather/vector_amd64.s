//go:build !purego

#include "textflag.h"

// GATHER loads the entries of the next eight indices into Y0.
#define GATHER \
	VPMINUD    (SI)(AX*4), Y3, Y1; \
	VPCMPEQD   Y2, Y2, Y2;         \
	VPXOR      Y0, Y0, Y0;         \
	VPGATHERDD Y2, (BX)(Y1*4), Y0

// func lookUpAVX2(out []byte, entries, indices []uint32, width int) (done int)
TEXT ·lookUpAVX2(SB), NOSPLIT, $0-88
	MOVQ         out_base+0(FP), DI
	MOVQ         entries_base+24(FP), BX
	MOVQ         entries_len+32(FP), DX
	DECQ         DX
	VMOVQ        DX, X3
	VPBROADCASTD X3, Y3
	MOVQ         indices_base+48(FP), SI
	MOVQ         indices_len+56(FP), CX
	ANDQ         $-8, CX
	XORL         AX, AX
	VPXOR        Y4, Y4, Y4
	CMPQ         width+72(FP), $2
	JEQ          halves

whole:
	CMPQ    AX, CX
	JGE     end
	GATHER
	VMOVDQU Y0, (DI)(AX*4)
	ADDQ    $8, AX
	JMP     whole

halves:
	CMPQ         AX, CX
	JGE          end
	GATHER
	VPBLENDW     $0xaa, Y4, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKUSDW    X1, X0, X0
	VMOVDQU      X0, (DI)(AX*2)
	ADDQ         $8, AX
	JMP          halves

end:
	MOVQ AX, done+80(FP)
	VZEROUPPER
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
	CMPQ    AX, CX
	JGE     end
	VPADDD  (SI)(AX*4), Y1, Y0
	VMOVDQU Y0, (DI)(AX*4)
	ADDQ    $8, AX
	JMP     eight

end:
	MOVQ AX, done+56(FP)
	VZEROUPPER
	RET
