// RUN: carina-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{'npu.target' must be a #npu.target}}
module attributes {npu.target = "ethos-u55-128"} {}

// -----

// expected-error @below {{unknown attribute 'npu.budget'}}
module attributes {npu.budget = 1} {}

// -----

// expected-error @below {{'npu.sram_budget' must be a non-negative i64}}
module attributes {npu.sram_budget = -1} {}

// -----

// expected-error @below {{this IR has version 1000 of the npu dialect, but the newest known is}}
module attributes {npu.ir_version = 1000} {}

// -----

// expected-error @below {{unknown accelerator 'ethos-u55-100'}}
#a = #npu.target<accelerator = "ethos-u55-100">

// -----

// expected-error @below {{'Roomy'}}
#a = #npu.target<accelerator = "ethos-u55-128", memory_mode = "Roomy">

// -----

// expected-error @below {{'pad' must have 4 entries, but has 2}}
#a = #npu.window<pad = [1, 1]>

// -----

// expected-error @below {{'stride' must be between 1 and 65536, but is 0}}
#a = #npu.window<stride = [1, 0]>

// -----

// expected-error @below {{'block' must have 3 entries, but has 2}}
#a = #npu.blocking<[2, 2]>

// -----

// expected-error @below {{'stripe' must be between 0 and 65536, but is -1}}
#a = #npu.schedule<blocking = <[2, 2, 8]>, stripe = -1>

// -----

// expected-error @below {{'slice' must be a multiple of 16, but is 8}}
#a = #npu.schedule<blocking = <[2, 2, 8]>, slice = 8>

// -----

// expected-error @below {{'prefetch' needs a buffer to fetch into}}
#a = #npu.schedule<blocking = <[2, 2, 8]>, prefetch = true>

// -----

// expected-error @below {{a result must be in the arena or the fast scratch}}
#a = #npu.storage<space = tables>

// -----

// expected-error @below {{'rolling' must be between 0 and 65536, but is -1}}
#a = #npu.storage<rolling = -1>

// -----

// expected-error @below {{streams must be i8 elements}}
#a = #npu.encoded_weights<dense<0> : tensor<16xi32>, bounds = [0, 16]>

// -----

// expected-error @below {{'bounds' must rise from 0 to the data's size, 32}}
#a = #npu.encoded_weights<dense<0> : tensor<32xi8>, bounds = [0, 16]>

// -----

// expected-error @below {{a stream's bounds must be multiples of 16, but one is 10}}
#a = #npu.encoded_scales<dense<0> : tensor<32xi8>, bounds = [0, 10, 32]>

// -----

// expected-error @below {{'ifm_zp' must be between}}
#a = #npu.input_stage<ifm_zp = 65536>

// -----

// expected-error @below {{'mode' must be between 0 and 3, but is 4}}
#a = #npu.input_stage<mode = 4>

// -----

// expected-error @below {{'scale' must be between 0 and 65535, but is 65536}}
#a = #npu.input_stage<mode = 0, scale = 65536>

// -----

// expected-error @below {{'shift' must be between 0 and 63, but is 64}}
#a = #npu.output_stage<shift = 64>

// -----

// expected-error @below {{'max' must be between 5 and}}
#a = #npu.output_stage<min = 5, max = 4>

// -----

// expected-error @below {{unknown memory space 'flash'}}
!t = !npu.buffer<16xi8, flash>

// -----

// expected-error @below {{expected a layout or 'rolling'}}
!t = !npu.buffer<4x4x4xi8, arena, nchw>

// -----

// expected-error @below {{not 'f32'}}
!t = !npu.buffer<4x4x4xf32, arena>

// -----

// expected-error @below {{a buffer must have between 1 and 2^31 elements}}
!t = !npu.buffer<0xi8, arena>

// -----

// expected-error @below {{a buffer of one dimension holds plain bytes}}
!t = !npu.buffer<16xi32, arena>

// -----

// expected-error @below {{a buffer has one or three dimensions, not 2}}
!t = !npu.buffer<4x4xi8, arena>

// -----

// expected-error @below {{the table memory holds only tables}}
!t = !npu.buffer<4x4x4xi8, tables>

// -----

// expected-error @below {{cannot roll 4 rows through 5}}
!t = !npu.buffer<4x4x4xi8, arena, rolling 5>

// -----

// expected-error @below {{a copy that is kept has no transfer to lead}}
module attributes {test.fetch = #npu.fetch<weights, lead = 1, kept = true>} {}

// -----

// expected-error @below {{'npu.fetches' must be an array of #npu.fetch}}
module attributes {npu.fetches = [1]} {}
