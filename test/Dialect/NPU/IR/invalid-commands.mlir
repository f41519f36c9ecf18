// RUN: carina-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{must have an offset for each input and output}}
  npu.program(%x) at [] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.issue STOP = 65535
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{cannot have 'tensor<16xi8>' at 32 in an arena of 32}}
  npu.program(%x) at [0] to [32] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.issue STOP = 65535
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{cannot have 'tensor<16xi8>' at 8 in an arena of 32}}
  npu.program(%x) at [8] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.issue STOP = 65535
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{has no data for its constants}}
  npu.program(%x) at [0] to [16] arena 32 constants(dense_resource<missing> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.issue STOP = 65535
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{may hold only 'npu.issue'}}
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.dma_wait 0
    npu.issue STOP = 65535
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  // expected-error @below {{must end with STOP}}
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    npu.issue POOL = 0
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    // expected-error @below {{unknown command 'HALT'}}
    npu.issue HALT = 0
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    // expected-error @below {{integer value too large}}
    npu.issue STOP = 65536
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    // expected-error @below {{holds words that are no command}}
    "npu.issue"() {packed = array<i64: 1023>} : () -> ()
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    // expected-error @below {{must be register writes and then one other command}}
    npu.issue POOL = 0, BLOCKDEP = 0
  }
  return
}

// -----

func.func @f(%x: tensor<16xi8>) {
  npu.program(%x) at [0] to [16] arena 32 constants(dense<0> : tensor<16xi8>) : (tensor<16xi8>) -> tensor<16xi8> {
    // expected-error @below {{must be register writes and then one other command}}
    npu.issue POOL = 0, STOP = 65535
  }
  return
}
