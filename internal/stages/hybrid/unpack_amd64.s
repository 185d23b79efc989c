//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOAD_LANES prepares for GROUP, with the lanes at BX. Y4 will have the highest value in each lane.
#define LOAD_LANES \
	VMOVDQU      lanes_Bytes(BX), Y1;  \
	VMOVDQU      lanes_Shifts(BX), Y2; \
	VPBROADCASTD lanes_Mask(BX), Y3;   \
	MOVL         lanes_Upper(BX), R8;  \
	MOVQ         lanes_Width(BX), R9;  \
	VPXOR        Y4, Y4, Y4

// GROUP unpacks the eight values at SI to the AX-th from DI on, and moves past both.
#define GROUP \
	VMOVDQU     (SI), X0;               \
	VINSERTI128 $1, (SI)(R8*1), Y0, Y0; \
	VPSHUFB     Y1, Y0, Y0;             \
	VPSRLVD     Y2, Y0, Y0;             \
	VPAND       Y3, Y0, Y0;             \
	VMOVDQU     Y0, (DI)(AX*4);         \
	VPMAXUD     Y0, Y4, Y4;             \
	ADDQ        R9, SI;                 \
	ADDQ        $8, AX

// HIGHEST leaves the highest of all values in AX.
#define HIGHEST \
	VEXTRACTI128 $1, Y4, X0;    \
	VPMAXUD      X0, X4, X4;    \
	VPSHUFD      $0x4e, X4, X0; \
	VPMAXUD      X0, X4, X4;    \
	VPSHUFD      $0xb1, X4, X0; \
	VPMAXUD      X0, X4, X4;    \
	VMOVD        X4, AX

// func unpackGroupsAVX2(out []uint32, bits []byte, l *lanes) (done int, highest uint32)
TEXT ·unpackGroupsAVX2(SB), NOSPLIT, $0-68
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	ANDQ $-8, CX
	MOVQ bits_base+24(FP), SI
	MOVQ bits_len+32(FP), DX
	LEAQ -const_groupReach(SI)(DX*1), DX
	MOVQ l+48(FP), BX
	LOAD_LANES
	XORL AX, AX

group:
	CMPQ AX, CX
	JGE  end
	CMPQ SI, DX
	JGE  end
	GROUP
	JMP  group

end:
	MOVQ AX, done+56(FP)
	HIGHEST
	MOVL AX, highest+64(FP)
	VZEROUPPER
	RET

// func shortIndexRunsAVX2(out []uint32, data []byte, l *lanes) (done, used int, highest uint32)
TEXT ·shortIndexRunsAVX2(SB), NOSPLIT, $0-76
	MOVQ   out_base+0(FP), DI
	MOVQ   out_len+8(FP), CX
	SUBQ   $(8*const_longestShortRun), CX  // the last value at which any short run fits
	MOVQ   data_base+24(FP), SI
	MOVQ   l+48(FP), BX
	LOAD_LANES
	IMUL3Q $-const_longestShortRun, R9, DX
	ADDQ   data_len+32(FP), DX
	LEAQ   -const_groupReach(SI)(DX*1), DX // likewise, the end of the places for a header
	MOVL   lanes_RepeatedMask(BX), R11
	MOVL   lanes_RepeatedSize(BX), R12
	XORL   AX, AX

run:
	CMPQ    AX, CX
	JGT     end
	CMPQ    SI, DX
	JGE     end
	MOVBLSX (SI), R10
	SARL    $1, R10 // The header's low bit goes to the carry.
	JMI     end     // The header has more bytes.
	JEQ     end     // The run is empty.
	JCS     packed

	MOVL         1(SI), BX
	ANDL         R11, BX
	VMOVD        BX, X0
	VPBROADCASTD X0, Y0
	VPMAXUD      Y0, Y4, Y4
	LEAQ         1(SI)(R12*1), SI
	LEAQ         (DI)(AX*4), BX
	ADDQ         R10, AX

thirtyTwo:
	VMOVDQU Y0, (BX)
	VMOVDQU Y0, 32(BX)
	VMOVDQU Y0, 64(BX)
	VMOVDQU Y0, 96(BX)
	ADDQ    $128, BX
	SUBL    $32, R10
	JGT     thirtyTwo
	JMP     run

packed:
	INCQ SI

group:
	GROUP
	DECL R10
	JNE  group
	JMP  run

end:
	MOVQ AX, done+56(FP)
	SUBQ data_base+24(FP), SI
	MOVQ SI, used+64(FP)
	HIGHEST
	MOVL AX, highest+72(FP)
	VZEROUPPER
	RET
