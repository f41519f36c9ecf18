#target = #npu.target<accelerator = "ethos-u55-128", system_config = "Ethos_U55_High_End_Embedded", memory_mode = "Shared_Sram">
module attributes {npu.ir_version = 1 : i64, npu.target = #target} {
  func.func @main(%arg0: tensor<1x16xi8> {carina.name = "t1_0", carina.scales = array<f32: 1.000000e-01>, carina.unsigned, carina.zero_points = array<i64: 128>, npu.offset = 144 : i64}, %arg1: tensor<1x16xi8> {carina.name = "s", carina.scales = array<f32: 1.000000e-01>, carina.state, carina.unsigned, carina.zero_points = array<i64: 128>, npu.offset = 160 : i64}, %arg2: tensor<1xi8> {carina.name = "started", carina.scales = array<f32: 1.000000e+00>, carina.state, carina.zero_points = array<i64: 0>, npu.offset = 176 : i64}) -> (tensor<1x16xi8> {carina.name = "t1_3", carina.scales = array<f32: 1.000000e-01>, carina.unsigned, carina.zero_points = array<i64: 128>}, tensor<1x16xi8> {carina.name = "s", carina.scales = array<f32: 1.000000e-01>, carina.state, carina.unsigned, carina.zero_points = array<i64: 128>}, tensor<1xi8> {carina.name = "started", carina.scales = array<f32: 1.000000e+00>, carina.state, carina.zero_points = array<i64: 0>}) attributes {npu.least_sram = 208 : i64, npu.sram_budget = 208 : i64} {
    %0:3 = npu.program(%arg0, %arg1, %arg2) at [144, 160, 176] to [144, 160, 176] arena 208 constants(dense_resource<constants> : tensor<80xi8>) : (tensor<1x16xi8>, tensor<1x16xi8>, tensor<1xi8>) -> (tensor<1x16xi8>, tensor<1x16xi8>, tensor<1xi8>) {
      npu.issue IFM_REGION = 1, IFM_PRECISION = 1, IFM_ZERO_POINT = 0, IFM_WIDTH0_M1 = 0, IFM_HEIGHT0_M1 = 0, IFM_BASE0 = 176, IFM_STRIDE_Y = 1, IFM_STRIDE_X = 1, IFM_HEIGHT1_M1 = 0, IFM_BASE1 = 0, IFM_BASE2 = 0, IFM_BASE3 = 0, IFM_STRIDE_C = 0, IFM_DEPTH_M1 = 0, IFM_UPSCALE = 0, OFM_REGION = 1, OFM_PRECISION = 257, OFM_ZERO_POINT = 0, OFM_WIDTH0_M1 = 0, OFM_HEIGHT0_M1 = 0, OFM_BASE0 = 128, OFM_STRIDE_Y = 1, OFM_STRIDE_X = 1, OFM_HEIGHT1_M1 = 0, OFM_BASE1 = 0, OFM_BASE2 = 0, OFM_BASE3 = 0, OFM_STRIDE_C = 0, OFM_HEIGHT_M1 = 0, OFM_WIDTH_M1 = 0, OFM_DEPTH_M1 = 0, OFM_SCALE = 1, ACTIVATION = 0, ACTIVATION_MIN = 1, ACTIVATION_MAX = 127, IFM_PAD_TOP = 0, IFM_PAD_BOTTOM = 0, IFM_PAD_LEFT = 0, IFM_PAD_RIGHT = 0, KERNEL_HEIGHT_M1 = 0, KERNEL_WIDTH_M1 = 0, KERNEL_STRIDE = 0, OFM_BLK_HEIGHT_M1 = 0, OFM_BLK_WIDTH_M1 = 1, OFM_BLK_DEPTH_M1 = 7, IFM_IB_END = 6, AB_START = 14, ACC_FORMAT = 0, BLOCKDEP = 0, POOL = 1
      npu.issue DMA0_SRC_REGION = 0, DMA0_SRC = 64, DMA0_DST_REGION = 1, DMA0_DST = 64, DMA0_LEN = 16, DMA_START = 0
      npu.issue OFM_PRECISION = 261, OFM_BASE0 = 192, OFM_STRIDE_Y = 4, OFM_STRIDE_X = 4, ACTIVATION_MIN = 32768, ACTIVATION_MAX = 32767, BLOCKDEP = 3, POOL = 1
      npu.issue DMA_WAIT = 0
      npu.issue IFM_PRECISION = 9, IFM_BASE0 = 64, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, IFM2_REGION = 1, IFM2_PRECISION = 9, IFM2_ZERO_POINT = 0, IFM2_WIDTH0_M1 = 0, IFM2_HEIGHT0_M1 = 0, IFM2_BASE0 = 192, IFM2_STRIDE_Y = 4, IFM2_STRIDE_X = 4, IFM2_HEIGHT1_M1 = 0, IFM2_BASE1 = 0, IFM2_BASE2 = 0, IFM2_BASE3 = 0, IFM2_STRIDE_C = 0, IFM2_BROADCAST = 0, OPA_SCALE = 1, OPB_SCALE = 1, IFM_IB_END = 22, IFM2_IB_START = 10, AB_START = 22, BLOCKDEP = 0, ELEMENTWISE = 2
      npu.issue DMA0_SRC = 0, DMA0_DST = 0, DMA0_LEN = 64, DMA_START = 0
      npu.issue DMA_WAIT = 0
      npu.issue IFM_BASE0 = 0, IFM_STRIDE_Y = 64, IFM_STRIDE_X = 64, IFM_DEPTH_M1 = 15, IFM2_BROADCAST = 68, OFM_PRECISION = 325, OFM_BASE0 = 64, OFM_STRIDE_Y = 64, OFM_STRIDE_C = 64, OFM_DEPTH_M1 = 15, OFM_BLK_DEPTH_M1 = 15, ELEMENTWISE = 0
      npu.issue IFM_PRECISION = 1, IFM_BASE0 = 160, IFM_STRIDE_Y = 16, IFM_STRIDE_X = 16, OFM_BASE0 = 0, IFM_IB_END = 6, AB_START = 14, BLOCKDEP = 3, POOL = 1
      npu.issue IFM_PRECISION = 73, IFM_BASE0 = 64, IFM_STRIDE_Y = 64, IFM_STRIDE_C = 64, IFM2_PRECISION = 73, IFM2_BASE0 = 0, IFM2_STRIDE_Y = 64, IFM2_STRIDE_C = 64, IFM2_BROADCAST = 0, OFM_PRECISION = 321, OFM_BASE0 = 192, OFM_STRIDE_Y = 16, OFM_STRIDE_C = 16, ACTIVATION_MIN = 65408, ACTIVATION_MAX = 127, IFM_IB_END = 22, AB_START = 22, BLOCKDEP = 0, ELEMENTWISE = 1
      npu.issue IFM_PRECISION = 0, IFM_ZERO_POINT = 128, IFM_BASE0 = 144, IFM_STRIDE_Y = 16, IFM2_PRECISION = 64, IFM2_ZERO_POINT = 128, IFM2_BASE0 = 192, IFM2_STRIDE_Y = 16, IFM2_STRIDE_C = 16, OPA_SCALE = 32767, OPB_SCALE = 32767, OFM_PRECISION = 33024, OFM_ZERO_POINT = 128, OFM_BASE0 = 144, OFM_STRIDE_X = 16, OFM_SCALE = 1073774593 [45], ACTIVATION_MIN = 0, ACTIVATION_MAX = 255, IFM2_IB_START = 6, ELEMENTWISE = 1
      npu.issue IFM_PRECISION = 1, IFM_ZERO_POINT = 0, OFM_PRECISION = 257, OFM_ZERO_POINT = 0, OFM_BASE0 = 160, OFM_SCALE = 1, ACTIVATION_MIN = 65408, ACTIVATION_MAX = 127, IFM_IB_END = 6, AB_START = 14, POOL = 1
      npu.issue IFM_BASE0 = 128, IFM_STRIDE_Y = 1, IFM_STRIDE_X = 1, IFM_DEPTH_M1 = 0, OFM_BASE0 = 176, OFM_STRIDE_Y = 1, OFM_STRIDE_X = 1, OFM_DEPTH_M1 = 0, OFM_BLK_DEPTH_M1 = 7, BLOCKDEP = 3, POOL = 1
      npu.issue STOP = 65535
    }
    return %0#0, %0#1, %0#2 : tensor<1x16xi8>, tensor<1x16xi8>, tensor<1xi8>
  }
}

{-#
  dialect_resources: {
    builtin: {
      constants: "0x080000000200000002000000020000000200000002000000020000000200000002000000020000000200000002000000020000000200000002000000020000000200000001000000000000000000000000000000"
    }
  }
#-}

