/* Joins the sections of single functions and variables, for `ld -r`. */
SECTIONS {
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata._Z*) }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) }
  .bss : { *(.bss .bss.*) }
}
