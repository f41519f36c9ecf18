// A skip connection keeps rows until the longer branch has caught up, which here
// takes a row more going down than going up.
// DEFINE: %{verify} = carina-opt - -o %t 2>&1
// RUN: sed 's/ROWS/4/; s/UPWARD/false/' %s | %{verify}
// RUN: sed 's/ROWS/3/; s/UPWARD/false/' %s | not %{verify} | FileCheck %s --check-prefix=DOWN
// RUN: sed 's/ROWS/3/; s/UPWARD/true/' %s | %{verify}
// RUN: sed 's/ROWS/2/; s/UPWARD/true/' %s | not %{verify} | FileCheck %s --check-prefix=UP
// DOWN: rolls through 3 rows, but its stripes and their halos need 4
// UP: rolls through 2 rows, but its stripes and their halos need 3

!tall = tensor<9x8x2xi8>
!map = tensor<8x8x2xi8>
func.func @main(%x: !tall) {
  npu.cascade -> !map {
    %0 = npu.pass(%x : !tall) -> !tall schedule<blocking = <[2, 2, 8]>, stripe = 1> storage<rolling = ROWS> {
    ^bb0(%in: !tall):
      %r = npu.pool<max> %in <> : !tall -> !tall
      npu.yield %r : !tall
    }
    // Row y reads rows y + 1 to y + 3.
    %1 = npu.pass(%0 : !tall) -> !map schedule<blocking = <[2, 2, 8]>, stripe = 1> storage<rolling = 1> {
    ^bb0(%in: !tall):
      %lower = npu.extract %in <offset = 16, strides = [16, 2]> : !tall -> !map
      %r = npu.pool<max> %lower <kernel = [3, 1], pad = [0, 2, 0, 0]> : !map -> !map
      npu.yield %r : !map
    }
    // Row y reads row y of both.
    %2 = npu.pass(%0, %1 : !tall, !map) -> !map schedule<blocking = <[2, 2, 8]>, stripe = 1, upward = UPWARD> storage<> {
    ^bb0(%skip: !tall, %in: !map):
      %upper = npu.extract %skip <strides = [16, 2]> : !tall -> !map
      %r = npu.elementwise<min> %upper, %in : !map, !map -> !map
      npu.yield %r : !map
    }
    npu.yield %2 : !map
  }
  return
}
