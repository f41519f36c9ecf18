// RUN: carina-opt %s --normalize-tosa --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @calls
// CHECK-NEXT: %[[ONCE:.*]] = tosa.abs %arg0 : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT: %[[TWICE:.*]] = tosa.abs %[[ONCE]]
// CHECK-NEXT: return %[[TWICE]]
// CHECK-NOT: @inner
func.func private @inner(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = tosa.abs %x : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func @calls(%x: tensor<4xf32>) -> tensor<*xf32> {
  %0 = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  %1 = call @inner(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %2 = call @inner(%1) : (tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// -----

func.func @recursion(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{cannot inline @recursion: it calls itself}}
  %0 = call @recursion(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @shape_operators
// CHECK: %[[SHAPE:.*]] = tosa.const_shape {values = dense<[2, 3]>
// CHECK-NEXT: tosa.reshape %arg0, %[[SHAPE]] {{.*}} -> tensor<2x3xf32>
func.func @shape_operators(%given: tensor<1x6xf32>) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<1x6xf32> to tensor<?x6xf32>
  %two = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %batch = tosa.dim %x {axis = 0 : i32} : (tensor<?x6xf32>) -> !tosa.shape<1>
  %width = tosa.dim %x {axis = 1 : i32} : (tensor<?x6xf32>) -> !tosa.shape<1>
  %0 = tosa.mul_shape %batch, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %1 = tosa.div_floor_shape %width, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %2 = tosa.concat_shape %0, %1 : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %3 = tosa.reshape %x, %2 : (tensor<?x6xf32>, !tosa.shape<2>) -> tensor<?x?xf32>
  return %3 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @tensor_dim
// CHECK-NOT: {{tensor\.|arith\.}}
// CHECK: "tosa.const"() <{values = dense<1.200000e+01> : tensor<1xf32>}>
// CHECK-NOT: {{tensor\.|arith\.}}
// CHECK: tosa.add {{.*}} -> tensor<12xf32>
func.func @tensor_dim(%x: tensor<2x6xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %open = tensor.cast %x : tensor<2x6xf32> to tensor<?x?xf32>
  %rows = tensor.dim %open, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %open, %c1 : tensor<?x?xf32>
  %count = arith.muli %rows, %columns : index
  %shape = tensor.from_elements %count : tensor<1xindex>
  %flat = tensor.reshape %open(%shape) : (tensor<?x?xf32>, tensor<1xindex>) -> tensor<?xf32>
  %integer = arith.index_cast %count : index to i64
  %real = arith.sitofp %integer : i64 to f32
  %offset = tensor.from_elements %real : tensor<1xf32>
  %0 = tosa.add %flat, %offset : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @division_by_zero(%x: tensor<6xf32>) -> tensor<?xf32> {
  %zero = tosa.const_shape {values = dense<0> : tensor<1xindex>} : () -> !tosa.shape<1>
  // expected-error @below {{has no defined, constant result}}
  %0 = tosa.mod_shape %zero, %zero : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %1 = tosa.reshape %x, %0 : (tensor<6xf32>, !tosa.shape<1>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// CHECK-LABEL: @growing_loop
// CHECK-NEXT: tosa.concat {{.*}} -> tensor<6xf32>
// CHECK-NEXT: tosa.concat {{.*}} -> tensor<12xf32>
// CHECK-NEXT: return
func.func @growing_loop(%x: tensor<3xf32>) -> tensor<?xf32> {
  %open = tensor.cast %x : tensor<3xf32> to tensor<?xf32>
  %zero = arith.constant dense<0> : tensor<i64>
  %one = arith.constant dense<1> : tensor<i64>
  %0:2 = tosa.while_loop (%i = %zero, %y = %open) : (tensor<i64>, tensor<?xf32>) -> (tensor<i64>, tensor<?xf32>) {
    %more = tosa.greater_equal %one, %i : (tensor<i64>, tensor<i64>) -> tensor<i1>
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%i: tensor<i64>, %y: tensor<?xf32>):
    %next = tosa.add %i, %one : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %both = tosa.concat %y, %y {axis = 0 : i32} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    tosa.yield %next, %both : tensor<i64>, tensor<?xf32>
  }
  return %0#1 : tensor<?xf32>
}

// -----

// The first test is constant, and the second is not.
// CHECK-LABEL: @loop_on_data
// CHECK-NEXT: tosa.custom %arg0 {carina.arguments = [dense<0> : tensor<i32>, 0],
// CHECK-SAME: carina.callees = {body = @loop_on_data_body, condition = @loop_on_data_condition}
// CHECK: func.func private @loop_on_data_condition(
// CHECK-NEXT: tosa.const
// CHECK: func.func private @loop_on_data_body(
// CHECK-NEXT: %[[NEXT:.*]] = tosa.add %arg0, %arg1
// CHECK-NEXT: return %[[NEXT]], %arg1
func.func @loop_on_data(%x: tensor<i32>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %0 = tosa.while_loop (%i = %zero) : (tensor<i32>) -> tensor<i32> {
    %more = tosa.equal %i, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%i: tensor<i32>):
    %next = tosa.add %i, %x : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %next : tensor<i32>
  }
  return %0 : tensor<i32>
}

// -----

// CHECK-LABEL: @doubles
// CHECK-NEXT: %[[LIMIT:.*]] = "tosa.const"() <{values = dense<[1.000000e-01, 0x7F800000]> : tensor<2xf32>}>
// CHECK-NEXT: tosa.greater %arg0, %[[LIMIT]]
func.func @doubles(%x: tensor<2xf32>) -> tensor<2xi1> {
  %limit = arith.constant dense<[0.1, 1.0e300]> : tensor<2xf64>
  %0 = tosa.cast %x : (tensor<2xf32>) -> tensor<2xf64>
  %1 = tosa.greater %0, %limit : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
  return %1 : tensor<2xi1>
}

// -----

// expected-warning @below {{float64 inputs and outputs become float32}}
func.func @huge_double(%x: tensor<1xf64>) -> tensor<1xf64> {
  // expected-error @below {{cannot hold the constant}}
  %huge = arith.constant dense<1.0e300> : tensor<1xf64>
  %0 = tosa.sub %x, %huge : (tensor<1xf64>, tensor<1xf64>) -> tensor<1xf64>
  return %0 : tensor<1xf64>
}

// -----

func.func @index_through_doubles(%x: tensor<1xi32>) -> tensor<1xi32> {
  %0 = tosa.cast %x : (tensor<1xi32>) -> tensor<1xf64>
  %1 = tosa.floor %0 : (tensor<1xf64>) -> tensor<1xf64>
  // expected-warning @below {{integers beyond 2^24 are rounded}}
  %2 = tosa.cast %1 : (tensor<1xf64>) -> tensor<1xi32>
  return %2 : tensor<1xi32>
}

// -----

// CHECK-LABEL: @only_what_fits
// CHECK: tosa.maximum {{.*}} -> tensor<4xi32>
// CHECK: tosa.add {{.*}} -> tensor<4xi32>
// CHECK: tosa.add {{.*}} -> tensor<4xi64>
func.func @only_what_fits(%short: tensor<4xi16>, %int: tensor<4xi32>) -> tensor<4xi64> {
  %lowest = arith.constant dense<-9223372036854775808> : tensor<1xi64>
  %0 = tosa.cast %short : (tensor<4xi16>) -> tensor<4xi64>
  %1 = tosa.maximum %0, %lowest : (tensor<4xi64>, tensor<1xi64>) -> tensor<4xi64>
  %2 = tosa.add %1, %0 : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
  %3 = tosa.cast %int : (tensor<4xi32>) -> tensor<4xi64>
  %4 = tosa.add %2, %3 : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
  return %4 : tensor<4xi64>
}
