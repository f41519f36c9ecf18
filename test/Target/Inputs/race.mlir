// Every work-item writes the first element of the result.
func.func private @race(%out: !clgpu.ptr<f32, out>, %in: !clgpu.ptr<f32, in>) attributes {clgpu.kernel} {
  %zero = arith.constant 0 : i32
  %id = clgpu.global_id 0
  %value = clgpu.load %in[%id : i32] : !clgpu.ptr<f32, in> -> f32
  clgpu.store %value, %out[%zero] : f32, !clgpu.ptr<f32, out>
  return
}

func.func @main(%x: tensor<4xf32> {clgpu.offset = 128}) -> memref<4xf32>
    attributes {clgpu.plan = #clgpu.plan<cpu, specialised>, clgpu.arena_bytes = 640} {
  %y = clgpu.alloc at 384 : memref<4xf32>
  clgpu.launch @race(%y, %x) starts [0, 0] grid [4, 1, 1] group [1, 1, 1] : memref<4xf32>, tensor<4xf32>
  return %y : memref<4xf32>
}
