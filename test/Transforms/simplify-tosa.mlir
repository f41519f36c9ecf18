// RUN: carina-opt %s --simplify-tosa 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: carina-opt %s --pass-pipeline='builtin.module(func.func(simplify-tosa))' | FileCheck %s

// RUN: carina-opt %s --simplify-tosa --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=PASSES
// PASSES: sink-tosa-transposes
// PASSES: fold-tosa-constants
// PASSES: tabulate-tosa-functions
// PASSES: prune-tosa-channels

// RUN: carina-opt %s --simplify-tosa --remarks-filter=simplify-tosa 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: remark: [Missed] sink-tosa-transposes | Category:simplify-tosa | Reason="no transpose moves through 'func.return'"

// Sinking transposes the constant, which folding then computes.
// CHECK: %[[CONSTANT:.*]] = "tosa.const"{{.*}} dense<{{\[\[}}1, 3], [2, 4]]>
// CHECK-NEXT: %[[SUM:.*]] = tosa.add %arg0, %[[CONSTANT]]
// CHECK-NEXT: tosa.transpose %[[SUM]]
func.func @main(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %1 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = tosa.add %1, %0 : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  return %2 : tensor<2x2xi32>
}
