//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func unpackGroupsAVX2(out []uint32, bits []byte, l *lanes) (done int, highest uint32)
TEXT ·unpackGroupsAVX2(SB), NOSPLIT, $0-68
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	ANDQ         $-8, CX
	MOVQ         bits_base+24(FP), SI
	MOVQ         bits_len+32(FP), DX
	MOVQ         l+48(FP), BX
	VMOVDQU      lanes_Bytes(BX), Y1
	VMOVDQU      lanes_Shifts(BX), Y2
	VPBROADCASTD lanes_Mask(BX), Y3
	MOVL         lanes_Upper(BX), R8
	MOVQ         lanes_Width(BX), R9
	VPXOR        Y4, Y4, Y4          // the highest in each lane
	XORL         AX, AX

group:
	CMPQ        AX, CX
	JGE         end
	CMPQ        DX, $32 // past the last load of the widest group
	JLE         end
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(R8*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VMOVDQU     Y0, (DI)(AX*4)
	VPMAXUD     Y0, Y4, Y4
	ADDQ        R9, SI
	SUBQ        R9, DX
	ADDQ        $8, AX
	JMP         group

end:
	VEXTRACTI128 $1, Y4, X0
	VPMAXUD      X0, X4, X4
	VPSHUFD      $0x4e, X4, X0
	VPMAXUD      X0, X4, X4
	VPSHUFD      $0xb1, X4, X0
	VPMAXUD      X0, X4, X4
	MOVQ         AX, done+56(FP)
	VMOVD        X4, AX
	MOVL         AX, highest+64(FP)
	VZEROUPPER
	RET
