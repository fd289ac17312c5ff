/* Measurements on the emulated board. */
#pragma once

void board_start_counting(void);
/* Since then, to within 32, if QEMU runs with -icount shift=0. */
unsigned long board_instructions(void);
/* The most bytes so far. */
unsigned long board_stack_used(void);
