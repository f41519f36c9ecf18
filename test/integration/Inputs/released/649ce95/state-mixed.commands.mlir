#target = #npu.target<accelerator = "ethos-u55-128", system_config = "Ethos_U55_High_End_Embedded", memory_mode = "Shared_Sram">
module attributes {npu.ir_version = 1 : i64, npu.target = #target} {
  func.func @main(%arg0: tensor<1x1x1x4xi8> {carina.name = "input_0", carina.scales = array<f32: 0.0291088503>, carina.zero_points = array<i64: 0>, npu.offset = 16 : i64}, %arg1: tensor<1x1x1x4xi8> {carina.name = "rows_1", carina.scales = array<f32: 0.0291088503>, carina.state, carina.zero_points = array<i64: 0>, npu.offset = 48 : i64}, %arg2: tensor<1xi8> {carina.name = "started", carina.scales = array<f32: 1.000000e+00>, carina.state, carina.zero_points = array<i64: 0>, npu.offset = 64 : i64}, %arg3: tensor<1x1x1x4xi8> {carina.name = "rows_10", carina.scales = array<f32: 0.00906506646>, carina.state, carina.zero_points = array<i64: -128>, npu.offset = 80 : i64}) -> (tensor<1x1x1x4xi8> {carina.name = "conv_2d_20", carina.scales = array<f32: 0.0258062314>, carina.zero_points = array<i64: -25>}, tensor<1x1x1x4xi8> {carina.name = "rows_1", carina.scales = array<f32: 0.0291088503>, carina.state, carina.zero_points = array<i64: 0>}, tensor<1xi8> {carina.name = "started", carina.scales = array<f32: 1.000000e+00>, carina.state, carina.zero_points = array<i64: 0>}, tensor<1x1x1x4xi8> {carina.name = "rows_10", carina.scales = array<f32: 0.00906506646>, carina.state, carina.zero_points = array<i64: -128>}) attributes {npu.least_sram = 112 : i64, npu.sram_budget = 128 : i64} {
    %0:4 = npu.program(%arg0, %arg1, %arg2, %arg3) at [16, 48, 64, 80] to [0, 48, 64, 80] arena 128 constants(dense_resource<constants> : tensor<176xi8>) : (tensor<1x1x1x4xi8>, tensor<1x1x1x4xi8>, tensor<1xi8>, tensor<1x1x1x4xi8>) -> (tensor<1x1x1x4xi8>, tensor<1x1x1x4xi8>, tensor<1xi8>, tensor<1x1x1x4xi8>) {
      npu.issue IFM_REGION = 1, IFM_PRECISION = 1, IFM_ZERO_POINT = 0, IFM_WIDTH0_M1 = 0, IFM_HEIGHT0_M1 = 0, IFM_BASE0 = 64, IFM_STRIDE_Y = 1, IFM_STRIDE_X = 1, IFM_HEIGHT1_M1 = 0, IFM_BASE1 = 0, IFM_BASE2 = 0, IFM_BASE3 = 0, IFM_STRIDE_C = 0, IFM_DEPTH_M1 = 0, IFM_UPSCALE = 0, OFM_REGION = 1, OFM_PRECISION = 261, OFM_ZERO_POINT = 0, OFM_WIDTH0_M1 = 0, OFM_HEIGHT0_M1 = 0, OFM_BASE0 = 0, OFM_STRIDE_Y = 4, OFM_STRIDE_X = 4, OFM_HEIGHT1_M1 = 0, OFM_BASE1 = 0, OFM_BASE2 = 0, OFM_BASE3 = 0, OFM_STRIDE_C = 0, OFM_HEIGHT_M1 = 0, OFM_WIDTH_M1 = 0, OFM_DEPTH_M1 = 0, OFM_SCALE = 1, ACTIVATION = 0, ACTIVATION_MIN = 32768, ACTIVATION_MAX = 32767, IFM_PAD_TOP = 0, IFM_PAD_BOTTOM = 0, IFM_PAD_LEFT = 0, IFM_PAD_RIGHT = 0, KERNEL_HEIGHT_M1 = 0, KERNEL_WIDTH_M1 = 0, KERNEL_STRIDE = 0, OFM_BLK_HEIGHT_M1 = 0, OFM_BLK_WIDTH_M1 = 1, OFM_BLK_DEPTH_M1 = 7, IFM_IB_END = 6, AB_START = 14, ACC_FORMAT = 0, BLOCKDEP = 0, POOL = 1
      npu.issue DMA0_SRC_REGION = 0, DMA0_SRC = 32, DMA0_DST_REGION = 1, DMA0_DST = 32, DMA0_LEN = 16, DMA_START = 0
      npu.issue DMA_WAIT = 0
      npu.issue IFM_PRECISION = 9, IFM_BASE0 = 32, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, IFM2_REGION = 1, IFM2_PRECISION = 9, IFM2_ZERO_POINT = 0, IFM2_WIDTH0_M1 = 0, IFM2_HEIGHT0_M1 = 0, IFM2_BASE0 = 0, IFM2_STRIDE_Y = 4, IFM2_STRIDE_X = 4, IFM2_HEIGHT1_M1 = 0, IFM2_BASE1 = 0, IFM2_BASE2 = 0, IFM2_BASE3 = 0, IFM2_STRIDE_C = 0, IFM2_BROADCAST = 0, OPA_SCALE = 1, OPB_SCALE = 1, IFM_IB_END = 22, IFM2_IB_START = 10, AB_START = 22, ELEMENTWISE = 2
      npu.issue DMA0_SRC = 16, DMA0_DST = 96, DMA_START = 0
      npu.issue DMA_WAIT = 0
      npu.issue IFM_BASE0 = 96, IFM_STRIDE_Y = 16, IFM_STRIDE_X = 16, IFM_DEPTH_M1 = 3, IFM2_BROADCAST = 68, OFM_BASE0 = 112, OFM_STRIDE_Y = 16, OFM_STRIDE_X = 16, OFM_DEPTH_M1 = 3, ELEMENTWISE = 0
      npu.issue IFM_PRECISION = 1, IFM_BASE0 = 48, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, OFM_BASE0 = 0, IFM_IB_END = 6, AB_START = 14, BLOCKDEP = 3, POOL = 1
      npu.issue IFM_PRECISION = 9, IFM_BASE0 = 112, IFM_STRIDE_Y = 16, IFM_STRIDE_X = 16, IFM2_STRIDE_Y = 16, IFM2_STRIDE_X = 16, IFM2_BROADCAST = 0, OFM_PRECISION = 257, OFM_BASE0 = 96, OFM_STRIDE_Y = 4, OFM_STRIDE_X = 4, ACTIVATION_MIN = 65408, ACTIVATION_MAX = 127, IFM_IB_END = 22, AB_START = 22, BLOCKDEP = 0, ELEMENTWISE = 1
      npu.issue IFM_PRECISION = 1, IFM_BASE0 = 16, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, OFM_BASE0 = 100, IFM_IB_END = 6, AB_START = 14, BLOCKDEP = 3, POOL = 1
      npu.issue KERNEL_WAIT = 1
      npu.issue DMA0_SRC = 0, DMA0_DST = 0, DMA_START = 0
      npu.issue IFM_BASE0 = 100, OFM_BASE0 = 48, BLOCKDEP = 0, POOL = 1
      npu.issue IFM_HEIGHT0_M1 = 1, IFM_BASE0 = 96, OFM_ZERO_POINT = 65408, OFM_HEIGHT0_M1 = 1, OFM_BASE0 = 20, OFM_HEIGHT_M1 = 1, OFM_SCALE = 1723947136 [29], OFM_BLK_HEIGHT_M1 = 1, BLOCKDEP = 3, POOL = 1
      npu.issue IFM_HEIGHT0_M1 = 0, IFM_BASE0 = 64, IFM_STRIDE_Y = 1, IFM_STRIDE_X = 1, IFM_DEPTH_M1 = 0, OFM_ZERO_POINT = 0, OFM_HEIGHT0_M1 = 0, OFM_BASE0 = 96, OFM_STRIDE_Y = 1, OFM_STRIDE_X = 1, OFM_HEIGHT_M1 = 0, OFM_DEPTH_M1 = 0, OFM_SCALE = 1, ACTIVATION_MIN = 1, OFM_BLK_HEIGHT_M1 = 0, POOL = 1
      npu.issue OFM_PRECISION = 261, OFM_BASE0 = 112, OFM_STRIDE_Y = 4, OFM_STRIDE_X = 4, ACTIVATION_MIN = 32768, ACTIVATION_MAX = 32767, POOL = 1
      npu.issue IFM_PRECISION = 9, IFM_BASE0 = 32, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, IFM2_BASE0 = 112, IFM2_STRIDE_Y = 4, IFM2_STRIDE_X = 4, IFM_IB_END = 22, AB_START = 22, BLOCKDEP = 0, ELEMENTWISE = 2
      npu.issue DMA_WAIT = 0
      npu.issue IFM_BASE0 = 0, IFM_STRIDE_Y = 16, IFM_STRIDE_X = 16, IFM_DEPTH_M1 = 3, IFM2_BROADCAST = 68, OFM_BASE0 = 32, OFM_STRIDE_Y = 16, OFM_STRIDE_X = 16, OFM_DEPTH_M1 = 3, ELEMENTWISE = 0
      npu.issue IFM_PRECISION = 1, IFM_BASE0 = 80, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, OFM_BASE0 = 0, IFM_IB_END = 6, AB_START = 14, BLOCKDEP = 3, POOL = 1
      npu.issue IFM_PRECISION = 9, IFM_BASE0 = 32, IFM_STRIDE_Y = 16, IFM_STRIDE_X = 16, IFM2_BASE0 = 0, IFM2_STRIDE_Y = 16, IFM2_STRIDE_X = 16, IFM2_BROADCAST = 0, OFM_PRECISION = 257, OFM_BASE0 = 16, OFM_STRIDE_Y = 4, OFM_STRIDE_X = 4, ACTIVATION_MIN = 65408, ACTIVATION_MAX = 127, IFM_IB_END = 22, AB_START = 22, BLOCKDEP = 0, ELEMENTWISE = 1
      npu.issue IFM_PRECISION = 1, IFM_BASE0 = 24, IFM_STRIDE_Y = 4, IFM_STRIDE_X = 4, OFM_BASE0 = 80, IFM_IB_END = 6, AB_START = 14, BLOCKDEP = 3, POOL = 1
      npu.issue IFM_ZERO_POINT = 65408, IFM_HEIGHT0_M1 = 2, IFM_BASE0 = 16, OFM_PRECISION = 1, OFM_ZERO_POINT = 65511, OFM_BASE0 = 0, KERNEL_HEIGHT_M1 = 2, KERNEL_STRIDE = 4, WEIGHT_REGION = 0, WEIGHT_BASE = 48, WEIGHT_LENGTH = 80, SCALE_REGION = 0, SCALE_BASE = 128, SCALE_LENGTH = 48, CONV = 0
      npu.issue IFM_ZERO_POINT = 0, IFM_HEIGHT0_M1 = 0, IFM_BASE0 = 96, IFM_STRIDE_Y = 1, IFM_STRIDE_X = 1, IFM_DEPTH_M1 = 0, OFM_PRECISION = 257, OFM_ZERO_POINT = 0, OFM_BASE0 = 64, OFM_STRIDE_Y = 1, OFM_STRIDE_X = 1, OFM_DEPTH_M1 = 0, KERNEL_HEIGHT_M1 = 0, KERNEL_STRIDE = 0, POOL = 1
      npu.issue STOP = 65535
    }
    return %0#0, %0#1, %0#2, %0#3 : tensor<1x1x1x4xi8>, tensor<1x1x1x4xi8>, tensor<1xi8>, tensor<1x1x1x4xi8>
  }
}

{-#
  dialect_resources: {
    builtin: {
      constants: "0x08000000E9000000800000009B000000F800000084FFFFFFACFFFFFF50000000260000000100000000000000000000000000000072015402FC9C102201FB84FFEEAF8264335F0C0000F2EC21A690D30C1800D4B610FABDD8BE23FF01006E15BD49082F0100F0EE7FE8CA53CB421F7843E83D6205061800FE0700A0FF8F000E80FFFFFFFF7FF3FFFFFFD25CDB5427080800000060A1127327EFDFFFFFFF716F6B6827A103000000E900404F260000000000000000"
    }
  }
#-}

