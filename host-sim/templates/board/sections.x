/* Follows a board's MEMORY, which has the regions BOOT, FLASH and RAM. */
ENTRY(reset)

SECTIONS
{
  .boot : { KEEP(*(.boot)) } > BOOT
  .text : { *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > FLASH

  /* Lowest in RAM, so that an overflow leaves RAM and spares the statics. */
  .stack (NOLOAD) : { . += 256K; stack_top = .; } > RAM
  .data : { data_start = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : { *(.bss .bss.* .sbss .sbss.*) . = ALIGN(4); bss_end = .; } > RAM

  data_source = LOADADDR(.data);
  free_start = ALIGN(bss_end, 16);
  free_end = ORIGIN(RAM) + LENGTH(RAM);

  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab.* .eh_frame) }
}
