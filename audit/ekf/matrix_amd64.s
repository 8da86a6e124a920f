//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// In each kernel DX is the length of a row in bytes, which is a multiple of 32.

// Four rows at a time, so that no addition waits for the one before.
TEXT ·timesFMA(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ m+8(FP), SI
	MOVQ v+16(FP), BX
	MOVQ n+24(FP), DX
	SHLQ $3, DX
	LEAQ (DX)(DX*2), R8
	XORQ CX, CX

rows:
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	MOVQ   SI, R9
	XORQ   AX, AX

along:
	VMOVUPD     (BX)(AX*1), Y4
	VFMADD231PD (R9), Y4, Y0
	VFMADD231PD (R9)(DX*1), Y4, Y1
	VFMADD231PD (R9)(DX*2), Y4, Y2
	VFMADD231PD (R9)(R8*1), Y4, Y3
	ADDQ        $32, R9
	ADDQ        $32, AX
	CMPQ        AX, DX
	JLT         along

	VHADDPD    Y1, Y0, Y0
	VHADDPD    Y3, Y2, Y2
	VPERM2F128 $0x20, Y2, Y0, Y1
	VPERM2F128 $0x31, Y2, Y0, Y3
	VADDPD     Y3, Y1, Y1
	VMOVUPD    Y1, (DI)(CX*1)
	LEAQ       (SI)(DX*4), SI
	ADDQ       $32, CX
	CMPQ       CX, DX
	JLT        rows
	VZEROUPPER
	RET

#define TERM(k, row, slope) \
	MOVQ         (k*term__size+term_state)(BX), row; \
	IMULQ        DX, row;                            \
	ADDQ         SI, row;                            \
	VBROADCASTSD (k*term__size+term_slope)(BX), slope

TEXT ·mixFMA(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ m+8(FP), SI
	MOVQ terms+16(FP), BX
	MOVQ n+24(FP), DX
	SHLQ $3, DX
	TERM(0, R8, Y1)
	TERM(1, R9, Y2)
	TERM(2, R10, Y3)

next:
	VMULPD      -32(R8)(DX*1), Y1, Y0
	VFMADD231PD -32(R9)(DX*1), Y2, Y0
	VFMADD231PD -32(R10)(DX*1), Y3, Y0
	VMOVUPD     Y0, -32(DI)(DX*1)
	SUBQ        $32, DX
	JNE         next
	VZEROUPPER
	RET

#define SHRINK(at, by) \
	VMOVUPD      at, Y5;     \
	VFNMADD231PD Y4, by, Y5; \
	VMOVUPD      Y5, at

// Four rows at a time.
TEXT ·shrinkFMA(SB), NOSPLIT, $0-24
	MOVQ m+0(FP), DI
	MOVQ v+8(FP), SI
	MOVQ n+16(FP), DX
	SHLQ $3, DX
	LEAQ (DX)(DX*2), R8
	XORQ CX, CX

rows:
	VBROADCASTSD (SI)(CX*1), Y0
	VBROADCASTSD 8(SI)(CX*1), Y1
	VBROADCASTSD 16(SI)(CX*1), Y2
	VBROADCASTSD 24(SI)(CX*1), Y3
	XORQ         AX, AX

along:
	VMOVUPD (SI)(AX*1), Y4
	SHRINK((DI), Y0)
	SHRINK((DI)(DX*1), Y1)
	SHRINK((DI)(DX*2), Y2)
	SHRINK((DI)(R8*1), Y3)
	ADDQ    $32, DI
	ADDQ    $32, AX
	CMPQ    AX, DX
	JLT     along

	ADDQ R8, DI
	ADDQ $32, CX
	CMPQ CX, DX
	JLT  rows
	VZEROUPPER
	RET

// FLIP loads the block of four by four at a register, transposed. It uses Y8 to Y11.
#define FLIP(at, a, b, c, d) \
	VMOVUPD     (at), X8;                    \
	VINSERTF128 $1, (at)(DX*2), Y8, Y8;      \
	VMOVUPD     (at)(DX*1), X9;              \
	VINSERTF128 $1, (at)(R8*1), Y9, Y9;      \
	VMOVUPD     16(at), X10;                 \
	VINSERTF128 $1, 16(at)(DX*2), Y10, Y10;  \
	VMOVUPD     16(at)(DX*1), X11;           \
	VINSERTF128 $1, 16(at)(R8*1), Y11, Y11;  \
	VUNPCKLPD   Y9, Y8, a;                   \
	VUNPCKHPD   Y9, Y8, b;                   \
	VUNPCKLPD   Y11, Y10, c;                 \
	VUNPCKHPD   Y11, Y10, d

#define STORE(at, a, b, c, d) \
	VMOVUPD a, (at);       \
	VMOVUPD b, (at)(DX*1); \
	VMOVUPD c, (at)(DX*2); \
	VMOVUPD d, (at)(R8*1)

// From each block on the diagonal, SI goes right and DI goes down.
TEXT ·transposeAVX(SB), NOSPLIT, $0-16
	MOVQ m+0(FP), BX
	MOVQ n+8(FP), DX
	SHLQ $3, DX
	LEAQ (DX)(DX*2), R8
	MOVQ DX, CX

diagonal:
	MOVQ BX, SI
	MOVQ BX, DI
	MOVQ CX, AX

pair:
	FLIP(SI, Y0, Y1, Y2, Y3)
	FLIP(DI, Y4, Y5, Y6, Y7)
	STORE(DI, Y0, Y1, Y2, Y3)
	STORE(SI, Y4, Y5, Y6, Y7)
	ADDQ $32, SI
	LEAQ (DI)(DX*4), DI
	SUBQ $32, AX
	JNE  pair

	LEAQ 32(BX)(DX*4), BX
	SUBQ $32, CX
	JNE  diagonal
	VZEROUPPER
	RET

TEXT ·combineFMA(SB), NOSPLIT, $0-32
	MOVQ m+0(FP), R8
	MOVQ factors+8(FP), BX
	MOVQ count+16(FP), CX
	MOVQ n+24(FP), DX
	SHLQ $3, DX

factor:
	MOVQ         factor_to(BX), DI
	MOVQ         factor_from(BX), SI
	VBROADCASTSD factor_by(BX), Y1
	IMULQ        DX, DI
	IMULQ        DX, SI
	ADDQ         R8, DI
	ADDQ         R8, SI
	MOVQ         DX, AX
	CMPQ         SI, DI
	JEQ          scale

add:
	VMOVUPD     -32(DI)(AX*1), Y0
	VFMADD231PD -32(SI)(AX*1), Y1, Y0
	VMOVUPD     Y0, -32(DI)(AX*1)
	SUBQ        $32, AX
	JNE         add
	JMP         done

scale:
	VMULPD  -32(DI)(AX*1), Y1, Y0
	VMOVUPD Y0, -32(DI)(AX*1)
	SUBQ    $32, AX
	JNE     scale

done:
	ADDQ $factor__size, BX
	DECQ CX
	JNE  factor
	VZEROUPPER
	RET
