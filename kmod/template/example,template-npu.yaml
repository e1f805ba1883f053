# SPDX-License-Identifier: GPL-2.0-only OR MIT
%YAML 1.2
---
$id: http://devicetree.org/schemas/npu/example,template-npu.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: Template neural processing unit

maintainers:
  - Your Name <you@example.com>

description:
  An NPU that fetches commands and tensors from physically contiguous memory,
  and raises a level interrupt when a program ends.

properties:
  compatible:
    const: example,template-npu

  reg:
    maxItems: 1

  interrupts:
    maxItems: 1

  clocks:
    items:
      - description: Registers and DMA
      - description: Arithmetic

  clock-names:
    items:
      - const: bus
      - const: core

  dma-coherent: true

  power-domains:
    maxItems: 1

required:
  - compatible
  - reg
  - interrupts
  - clocks
  - clock-names

additionalProperties: false

examples:
  - |
    #include <dt-bindings/interrupt-controller/arm-gic.h>

    npu@4a000000 {
        compatible = "example,template-npu";
        reg = <0x4a000000 0x1000>;
        interrupts = <GIC_SPI 110 IRQ_TYPE_LEVEL_HIGH>;
        clocks = <&clocks 12>, <&clocks 13>;
        clock-names = "bus", "core";
    };
