//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define tag     AX
#define offset  BX
#define length  CX
#define from    DX
#define in      SI // the token
#define d       DI
#define out     R8 // all of dst
#define lastIn  R9
#define lastD   R10
#define table   R11
#define literal R12 // the byte after the tag
#define skip    R13 // the token's bytes after the tag
#define next    R14 // the next tag
#define other   R15
#define at      R15 // in dst, during a copy that overlaps itself

// func decodeCommon(dst, src []byte, dstAt, srcAt int) (dstNext, srcNext int)
TEXT ·decodeCommon(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), out
	MOVQ dst_len+8(FP), lastD
	SUBQ $const_snappyMargin, lastD
	MOVQ src_base+24(FP), in
	MOVQ src_len+32(FP), lastIn
	LEAQ -const_snappyMargin(in)(lastIn*1), lastIn
	MOVQ dstAt+48(FP), d
	ADDQ srcAt+56(FP), in
	LEAQ ·snappyTags(SB), table
	MOVBLZX (in), tag
	JMP  more

	PCALIGN $32

token:
	MOVL 1(in), offset
	ANDL tagTable_mask(table)(tag*4), offset
	ORL  tagTable_high(table)(tag*4), offset
	MOVL tagTable_length(table)(tag*4), length
	MOVQ d, from
	SUBQ offset, from
	JCS  done // before the start of dst
	ADDQ out, from
	CMPL offset, length
	JCS  overlap

	// Each tag's place depends on the tag before, and that chain sets the pace. So
	// load what would follow a literal and what would follow a copy, then choose.
	LEAQ    1(in), literal
	MOVL    tag, skip
	SHRL    $2, skip
	MOVBLZX 2(in)(skip*1), next
	INCL    skip
	ANDL    $3, tag
	MOVBLZX 1(in)(tag*1), other
	CMOVQEQ literal, from
	CMOVLNE tag, skip
	CMOVLNE other, next
	CMPL    tag, $3
	JEQ     wideOffset

move:
	MOVL    next, tag
	LEAQ    (literal)(skip*1), in
	MOVOU   (from), X0
	MOVOU   X0, (out)(d*1)
	CMPL    length, $16
	JHI     moveRest

moved:
	ADDQ length, d

more:
	CMPQ in, lastIn
	JGT  done
	CMPQ d, lastD
	JLE  token

done:
	SUBQ src_base+24(FP), in
	MOVQ d, dstNext+64(FP)
	MOVQ in, srcNext+72(FP)
	RET

wideOffset:
	INCL    skip
	MOVBLZX 5(in), next
	JMP     move

moveRest:
	MOVOU 16(from), X0
	MOVOU 32(from), X1
	MOVOU 48(from), X2
	MOVOU X0, 16(out)(d*1)
	MOVOU X1, 32(out)(d*1)
	MOVOU X2, 48(out)(d*1)
	JMP   moved

	// The copy repeats its last offset bytes. A move makes that many more of them
	// right, so the offset doubles until it spans a whole move.
overlap:
	TESTL   offset, offset
	JEQ     done // a long literal, or damage
	MOVL    tagTable_size(table)(tag*4), skip
	ADDQ    skip, in
	MOVBLZX (in), tag
	MOVQ    d, at
	ADDQ    length, d

double:
	CMPL  offset, $16
	JCC   repeat
	MOVOU (from), X0
	MOVOU X0, (out)(at*1)
	ADDQ  offset, at
	ADDL  offset, offset
	CMPQ  at, d
	JLT   double
	JMP   more

repeat:
	MOVOU (from), X0
	MOVOU X0, (out)(at*1)
	ADDQ  $16, from
	ADDQ  $16, at
	CMPQ  at, d
	JLT   repeat
	JMP   more
