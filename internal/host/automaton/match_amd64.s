//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define STEP(lane, state) \
	MOVBLZX (abreast_bytes+lane*const_stretch)(SI), AX \
	MOVWLZX (BX)(AX*2), AX \
	ADDL    AX, state \
	MOVL    (DI)(state*4), state

// func stepsInRegisters(table []uint32, classes *[256]uint16, staged *abreast, size int)
TEXT ·stepsInRegisters(SB), NOSPLIT, $0-48
	MOVQ table_base+0(FP), DI
	MOVQ classes+24(FP), BX
	MOVQ staged+32(FP), SI
	MOVQ size+40(FP), CX
	ADDQ SI, CX
	MOVL (abreast_states+0)(SI), DX
	MOVL (abreast_states+4)(SI), R8
	MOVL (abreast_states+8)(SI), R9
	MOVL (abreast_states+12)(SI), R10
	MOVL (abreast_states+16)(SI), R11
	MOVL (abreast_states+20)(SI), R12
	MOVL (abreast_states+24)(SI), R13
	MOVL (abreast_states+28)(SI), R14
	JMP  test

loop:
	STEP(0, DX)
	STEP(1, R8)
	STEP(2, R9)
	STEP(3, R10)
	STEP(4, R11)
	STEP(5, R12)
	STEP(6, R13)
	STEP(7, R14)
	INCQ SI

test:
	CMPQ SI, CX
	JB   loop

	MOVQ staged+32(FP), SI
	MOVL DX, (abreast_states+0)(SI)
	MOVL R8, (abreast_states+4)(SI)
	MOVL R9, (abreast_states+8)(SI)
	MOVL R10, (abreast_states+12)(SI)
	MOVL R11, (abreast_states+16)(SI)
	MOVL R12, (abreast_states+20)(SI)
	MOVL R13, (abreast_states+24)(SI)
	MOVL R14, (abreast_states+28)(SI)
	RET
