carina_tablegen(CLGPUOps.td
  CLGPUDialect.h.inc -gen-dialect-decls,-dialect=clgpu
  CLGPUDialect.cpp.inc -gen-dialect-defs,-dialect=clgpu
  CLGPUOps.h.inc -gen-op-decls
  CLGPUOps.cpp.inc -gen-op-defs)
carina_tablegen(LayerOps.td
  CLGPUInterfaces.h.inc -gen-op-interface-decls
  CLGPUInterfaces.cpp.inc -gen-op-interface-defs)
carina_tablegen(CLGPUBase.td
  CLGPUAttrs.h.inc -gen-attrdef-decls,-attrdefs-dialect=clgpu
  CLGPUAttrs.cpp.inc -gen-attrdef-defs,-attrdefs-dialect=clgpu
  CLGPUEnums.h.inc -gen-enum-decls
  CLGPUEnums.cpp.inc -gen-enum-defs
  CLGPUTypes.h.inc -gen-typedef-decls,-typedefs-dialect=clgpu
  CLGPUTypes.cpp.inc -gen-typedef-defs,-typedefs-dialect=clgpu)
