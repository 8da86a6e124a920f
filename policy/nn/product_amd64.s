//go:build !purego

#include "textflag.h"

// ROW adds one element of a, times the row of b in Y8 and Y9, to a row of sums.
#define ROW(element, left, right) \
	VBROADCASTSS element, Y10; \
	VFMADD231PS  Y8, Y10, left; \
	VFMADD231PS  Y9, Y10, right

// STORE applies the floor in Y8. With the operands in this order a NaN sum stays NaN.
#define STORE(left, right) \
	VMAXPS  left, Y8, left; \
	VMAXPS  right, Y8, right; \
	VMOVUPS left, (DI); \
	VMOVUPS right, 32(DI); \
	ADDQ    R11, DI

TEXT ·tile(SB), NOSPLIT, $0-76
	MOVQ out+0(FP), DI
	MOVQ outStep+8(FP), R11
	MOVQ a+16(FP), SI
	MOVQ rowStep+24(FP), R8
	MOVQ colStep+32(FP), R9
	MOVQ b+40(FP), DX
	MOVQ bStep+48(FP), R10
	MOVQ bias+56(FP), AX
	MOVQ depth+64(FP), CX
	LEAQ (R8)(R8*2), BX

	VMOVUPS (AX), Y0
	VMOVUPS 32(AX), Y1
	VMOVAPS Y0, Y2
	VMOVAPS Y1, Y3
	VMOVAPS Y0, Y4
	VMOVAPS Y1, Y5
	VMOVAPS Y0, Y6
	VMOVAPS Y1, Y7

next:
	VMOVUPS (DX), Y8
	VMOVUPS 32(DX), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(R8*1), Y2, Y3)
	ROW((SI)(R8*2), Y4, Y5)
	ROW((SI)(BX*1), Y6, Y7)
	ADDQ    R9, SI
	ADDQ    R10, DX
	DECQ    CX
	JNZ     next

	VBROADCASTSS floor+72(FP), Y8
	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	VZEROUPPER
	RET
