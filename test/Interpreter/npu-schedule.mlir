// The same values from the bodies, from the streams of one and of two cores,
// from stripes in rolling buffers, and from one arena.

// DEFINE: %{check} = carina-translate --interpret | FileCheck %s --match-full-lines
// DEFINE: %{one} = carina-opt %s --npu-set-target=accelerator=ethos-u55-128 --npu-form-cascades --npu-encode-weights
// DEFINE: %{two} = carina-opt %s --npu-set-target=accelerator=ethos-u65-512 --npu-form-cascades --npu-encode-weights
// RUN: cat %s | %{check}
// RUN: %{one} | %{check}
// RUN: %{two} | %{check}
// RUN: %{one} --npu-bufferize | %{check}
// RUN: %{two} --npu-bufferize --npu-double-buffer --npu-allocate | %{check}

// The maxima are 3, 3 and 4. The sums are 10, -3 and 2, and 12, -4 and 5.
// CHECK: output 0: int8[2, 1, 3] = 11 0 7 13 -1 16
func.func @main() -> tensor<2x1x3xi8> {
  %x = arith.constant dense<[[[1]], [[3]], [[2]], [[4]]]> : tensor<4x1x1xi8>
  %0 = npu.pass(%x : tensor<4x1x1xi8>) -> tensor<3x1x1xi8>
      schedule<blocking = <[2, 2, 16]>, stripe = 1> storage<layout = nhcwb16, rolling = 2> {
  ^bb0(%in: tensor<4x1x1xi8>):
    %max = npu.pool<max> %in <kernel = [2, 1]> : tensor<4x1x1xi8> -> tensor<3x1x1xi8>
    npu.yield %max : tensor<3x1x1xi8>
  }
  %1 = npu.pass(%0 : tensor<3x1x1xi8>) -> tensor<2x1x3xi8>
      schedule<blocking = <[2, 2, 16]>, stripe = 1, buffering = single> storage<> {
  ^bb0(%in: tensor<3x1x1xi8>):
    %sums = npu.conv %in <kernel = [2, 1]>
        weights(dense<[[[[1]], [[2]]], [[[0]], [[-1]]], [[[-2]], [[3]]]]> : tensor<3x2x1x1xi8>)
        bias(dense<[1, 0, -1]> : tensor<3xi32>) : tensor<3x1x1xi8> -> tensor<2x1x3xi32>
    %scaled = npu.rescale %sums by [1, 1, 3] shift [0, 1, 0] output_zp 1 : tensor<2x1x3xi32> -> tensor<2x1x3xi8>
    npu.yield %scaled : tensor<2x1x3xi8>
  }
  return %1 : tensor<2x1x3xi8>
}
