//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// An entry of a table (see huffman.go) serves as its own count of bits, since shifts and BZHI
// read only a count's low bits.

#define e         AX  // the next token's entry
#define d         BX  // its distance's entry
#define temp      CX
#define bits      DX  // the stream, from that token on
#define in        SI  // the byte that follows count of those bits
#define out       DI
#define count     R8  // in its low 6 bits
#define lastIn    R9
#define lastOut   R10
#define litTable  R11
#define distTable R12
#define length    R13
#define distance  R14
#define rest      R15 // the stream after a length
#define from      BX

// REFILL leaves at least 56 bits. A match takes at most 40, and the next look-up 11.
#define REFILL \
	SHLXQ count, (in), temp; \
	ORQ   temp, bits;        \
	MOVL  count, temp;       \
	NOTL  temp;              \
	ANDL  $56, temp;         \
	SHRL  $3, temp;          \
	ADDQ  temp, in;          \
	ORL   $56, count

#define LOOK_UP(stream, table, entry) \
	MOVL stream, entry;                      \
	ANDL $((1<<const_tableBits)-1), entry;   \
	MOVL (table)(entry*4), entry

#define LITERAL \
	SHRXQ e, bits, bits;        \
	SUBL  e, count;             \
	RORXL $16, e, temp;         \
	LOOK_UP(bits, litTable, e); \
	MOVB  temp, (out);          \
	INCQ  out

// NUMBER is entry.number. The bit above the code's size is isLiteral, which is clear.
#define NUMBER(entry, stream, number) \
	BZHIQ entry, stream, number; \
	RORXL $8, entry, temp;       \
	SHRXL temp, number, number;  \
	MOVL  entry, temp;           \
	SHRL  $16, temp;             \
	ADDL  temp, number

// func commonTokensBMI2(dst, src []byte, at, written int, literals, distances *[2048]entry) (atNext, writtenNext int)
TEXT ·commonTokensBMI2(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), out
	MOVQ dst_len+8(FP), lastOut
	LEAQ -const_inflateDstMargin(out)(lastOut*1), lastOut
	ADDQ written+56(FP), out
	MOVQ src_base+24(FP), in
	MOVQ src_len+32(FP), lastIn
	LEAQ -const_inflateSrcMargin(in)(lastIn*1), lastIn
	MOVQ literals+64(FP), litTable
	MOVQ distances+72(FP), distTable

	MOVQ at+48(FP), e
	MOVQ e, temp
	SHRQ $3, temp
	ADDQ temp, in
	ANDL $7, e
	MOVL $56, count
	SUBL e, count
	CMPQ in, lastIn
	LEAQ 7(in), in
	JGT  done
	SHRXQ e, -7(in), bits
	REFILL
	LOOK_UP(bits, litTable, e)

	PCALIGN $32

token:
	CMPQ  in, lastIn
	JGT   done
	CMPQ  out, lastOut
	JGT   done
	TESTL $const_isLiteral, e
	JEQ   match
	LITERAL
	TESTL $const_isLiteral, e
	JEQ   refillAndMatch
	LITERAL
	TESTL $const_isLiteral, e
	JEQ   refillAndMatch
	LITERAL
	REFILL
	JMP   token

refillAndMatch:
	REFILL

match:
	SHRXQ e, bits, rest
	LOOK_UP(rest, distTable, d)
	MOVL  e, temp
	ANDL  d, temp
	TESTL $const_isNumber, temp
	JEQ   done
	NUMBER(e, bits, length)
	NUMBER(d, rest, distance)
	MOVQ  out, temp
	SUBQ  dst_base+0(FP), temp
	CMPQ  distance, temp
	JGT   done
	SUBL  e, count
	SUBL  d, count
	SHRXQ d, rest, bits
	LOOK_UP(bits, litTable, e)
	REFILL

	MOVQ out, from
	SUBQ distance, from
	MOVQ out, temp
	ADDQ length, out
	CMPL distance, length
	JCS  overlap

move:
	MOVOU (from), X0
	MOVOU X0, (temp)
	MOVOU 16(from), X0
	MOVOU X0, 16(temp)
	ADDQ  $32, temp
	CMPQ  temp, out
	JGE   token
	ADDQ  $32, from
	JMP   move

	// The match repeats its last distance bytes. A move makes that many more of them right, so the
	// distance doubles until it spans a whole move.
overlap:
	CMPL  distance, $16
	JCC   move
	MOVOU (from), X0
	MOVOU X0, (temp)
	ADDQ  distance, temp
	ADDL  distance, distance
	CMPQ  temp, out
	JLT   overlap
	JMP   token

done:
	SUBQ src_base+24(FP), in
	SHLQ $3, in
	ANDL $63, count
	SUBQ count, in
	MOVQ in, atNext+80(FP)
	SUBQ dst_base+0(FP), out
	MOVQ out, writtenNext+88(FP)
	RET
