// RUN: carina-translate %s --emit-ethosu --split-input-file --verify-diagnostics -o %t

module attributes {npu.target = #npu.target<accelerator = "ethos-u55-128">} {
  // expected-error @below {{expected a function of 'npu.program' and 'npu.host' (see npu-lower-to-commands)}}
  func.func @not_lowered(%x: tensor<16xi8>) -> tensor<16xi8> {
    return %x : tensor<16xi8>
  }
}

// -----

// expected-error @below {{the module has no 'npu.target' attribute}}
func.func @no_target() -> tensor<16xi8> {
  %0 = npu.program() at [] to [0] arena 16 constants(dense<0> : tensor<16xi8>) : () -> tensor<16xi8> {
    npu.issue STOP = 65535
  }
  return %0 : tensor<16xi8>
}

// -----

// expected-error @below {{expected a public function or one named @main}}
module {}

// -----

module attributes {npu.target = #npu.target<accelerator = "ethos-u55-128">} {
  // expected-error @below {{output 0: 'carina.scales' must be an array<f32>}}
  func.func @bad_interface() -> (tensor<16xi8> {carina.scales = "half"}) {
    %0 = npu.program() at [] to [0] arena 16 constants(dense<0> : tensor<16xi8>) : () -> tensor<16xi8> {
      npu.issue STOP = 65535
    }
    return %0 : tensor<16xi8>
  }
}
