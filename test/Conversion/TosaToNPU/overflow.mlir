// RUN: carina-opt %s --convert-tosa-to-npu --verify-diagnostics -o /dev/null

!wide = tensor<4xi32>

func.func @unbounded(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  // expected-warning @below {{'tosa.mul' and 1 more may overflow 32 bits, and the NPU then does not wrap around}}
  %0 = tosa.mul %x, %x, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  %1 = tosa.logical_left_shift %0, %x : (!wide, !wide) -> !wide
  return %1 : !wide
}

func.func @bounded(%x: tensor<4xi16>) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.cast %x : (tensor<4xi16>) -> !wide
  %1 = tosa.mul %0, %0, %none : (!wide, !wide, tensor<1xi8>) -> !wide
  return %1 : !wide
}

func.func @promised(%x: !wide) -> !wide {
  %none = arith.constant dense<0> : tensor<1xi8>
  %0 = tosa.mul %x, %x, %none {carina.no_overflow} : (!wide, !wide, tensor<1xi8>) -> !wide
  return %0 : !wide
}
